#include "cli/reproduce/delay_search.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace stressmin {
namespace {

using std::chrono::microseconds;

/// Delays are taken once they have failed so often in a row.
constexpr std::uint32_t kFailuresInARow = 12;

/// The delays at one site add up to at most this, unless a single one is longer.
constexpr microseconds kLongestSum{300'000};
constexpr std::uint32_t kMostArrivalsDelayed = 3000;

/// These say at which arrivals a delay comes.
enum Manner : std::uint8_t {
  kFirstArrival,
  kEveryArrival,
  kArrivalOfTheTrace,
  kFirstFew,
  kLastArrival,
  kManners
};

/// Keeps two digits, which is all that a reader wants of a sleep.
microseconds rounded(microseconds length) {
  microseconds unit{1};
  while (length > 100 * unit) unit *= 10;
  return (length + unit - microseconds(1)) / unit * unit;
}

}  // namespace

DelaySearch::DelaySearch(std::vector<DelayOption> options, std::vector<microseconds> units,
                         bool may_be_endless, Trial trial)
    : options_(std::move(options)),
      units_(std::move(units)),
      may_be_endless_(may_be_endless),
      trial_(std::move(trial)) {}

/// With a `boldness` of 0, this is the delay that the trace suggests. Otherwise each of its parts
/// is drawn anew once in so many times.
TimedDelay DelaySearch::delay_at(std::size_t point, microseconds unit, std::uint32_t manner,
                                 std::uint32_t boldness) {
  const auto deviates = [&] { return boldness != 0 && random_.one_in(boldness); };
  const std::span own(std::ranges::lower_bound(options_, point, {}, &DelayOption::point),
                      std::ranges::upper_bound(options_, point, {}, &DelayOption::point));
  // A site that real threads have not come to is no first choice.
  auto option = std::ranges::find_if(own, &DelayOption::arrivals);
  if (option == own.end()) option = own.begin();
  if (deviates()) option = own.begin() + random_.below(static_cast<std::uint32_t>(own.size()));
  const std::uint32_t arrivals = std::max(option->arrivals, 1U);
  TimedDelay delay{static_cast<std::size_t>(&*option - options_.data()),
                   unit * (deviates() ? 1 + random_.below(2 * option->turns + 2) : option->turns)};
  switch (deviates() ? random_.below(kManners) : manner) {
    case kEveryArrival:
      delay.end = may_be_endless_ && arrivals <= kMostArrivalsDelayed
                      ? TimedDelay::kAll
                      : std::min(2 * arrivals, kMostArrivalsDelayed);
      delay.length =
          std::min(delay.length, std::max(kLongestSum / std::min(arrivals, delay.end),
                                          arrivals == 1 ? delay.length : microseconds()));
      break;
    case kArrivalOfTheTrace:
      delay.first = deviates() ? random_.below(arrivals) : option->arrival;
      break;
    case kFirstFew: delay.end = 2 + random_.of_any_size(6); break;
    case kLastArrival: delay.first = arrivals - 1; break;
    default: break;
  }
  delay.end = std::max(delay.end, delay.first + 1);
  delay.length = rounded(delay.length);
  return delay;
}

TimedDelays DelaySearch::guess() {
  // The first tries have each manner with all points, and with the holds alone.
  const bool is_plain = tries_ < 2 * kManners;
  const std::uint32_t manner = is_plain ? tries_ / 2 : random_.of_any_size(kManners - 1);
  const microseconds unit =
      units_[is_plain ? 0 : random_.below(static_cast<std::uint32_t>(units_.size()))];
  if (!is_plain && !best_.empty() && random_.one_in(2)) {
    TimedDelays delays = best_;
    const std::size_t point = random_.any_of(options_).point;
    const std::size_t dropped = std::erase_if(
        delays, [&](const TimedDelay& each) { return options_[each.option].point == point; });
    if (dropped == 0 || !random_.one_in(4)) delays.push_back(delay_at(point, unit, manner, 2));
    return delays;
  }
  const bool has_holds_only = is_plain ? tries_ % 2 == 1 : random_.one_in(4);
  std::set<std::size_t> points;
  for (const DelayOption& option : options_) {
    if (option.is_hold || !has_holds_only) points.insert(option.point);
  }
  TimedDelays delays;
  for (const std::size_t point : points) {
    if (is_plain || !random_.one_in(5))
      delays.push_back(delay_at(point, unit, manner, is_plain ? 0 : 3));
  }
  return delays;
}

/// Runs until the second run that passes, or at once the first. Returns how many have failed.
std::uint32_t DelaySearch::score_of(const TimedDelays& delays) {
  std::uint32_t failures = 0;
  for (std::uint32_t passes = 0; failures < kFailuresInARow && passes < (failures == 0 ? 1U : 2U);)
    ++(trial_(delays) ? failures : passes);
  return failures;
}

TimedDelays DelaySearch::simplified(TimedDelays delays,
                                    std::chrono::steady_clock::time_point deadline) {
  const auto take_if_as_good = [&](const TimedDelays& simpler) {
    for (std::uint32_t run = 0; run < kFailuresInARow; ++run) {
      if (std::chrono::steady_clock::now() >= deadline || !trial_(simpler)) return;
    }
    delays = simpler;
  };
  for (std::size_t index = delays.size(); index-- > 0;) {
    TimedDelays fewer = delays;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index));
    if (!fewer.empty()) take_if_as_good(fewer);
  }
  // A site that is passed once needs no counter.
  for (std::size_t index = 0; index < delays.size(); ++index) {
    if (!may_be_endless_ || delays[index].first != 0 || delays[index].end == TimedDelay::kAll ||
        options_[delays[index].option].arrivals > delays[index].end)
      continue;
    TimedDelays plainer = delays;
    plainer[index].end = TimedDelay::kAll;
    take_if_as_good(plainer);
  }
  return delays;
}

std::optional<TimedDelays> DelaySearch::next(std::chrono::steady_clock::time_point deadline) {
  constexpr std::uint32_t kMostTries = 600;
  while (std::chrono::steady_clock::now() < deadline && tries_ < kMostTries) {
    const TimedDelays delays = guess();
    ++tries_;
    const std::uint32_t score = delays.empty() ? 0 : score_of(delays);
    // One lucky score must not hold the search for ever.
    if (score > 0 && (score >= best_score_ || random_.one_in(4))) {
      best_ = delays;
      best_score_ = std::min(score, kFailuresInARow - 1);
    }
    if (score == kFailuresInARow) return simplified(delays, deadline);
  }
  return std::nullopt;
}

microseconds DelaySearch::total_of(const TimedDelays& delays) const {
  microseconds total{};
  for (const TimedDelay& delay : delays) {
    total += delay.length * (delay.end == TimedDelay::kAll
                                 ? std::max(options_[delay.option].arrivals, 1U)
                                 : delay.end - delay.first);
  }
  return total;
}

}  // namespace stressmin
