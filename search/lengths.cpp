#include "search/lengths.hpp"

#include <algorithm>

namespace stressmin {
namespace {

/// Until a run has ended, so many are cut before one is tried whole.
constexpr std::uint64_t kFirstCutRuns = 15;

constexpr std::uint64_t kShortestCut = 256;

/// Cutting a test that is no longer than this saves too little.
constexpr std::uint64_t kWorthCutting = 4 * kShortRun;

/// How much slower the clock is in slow runs, in turn. With the last, ten seconds are some tens of
/// millions of steps.
constexpr auto kSlowdowns = std::to_array<std::uint64_t>({16, 512, 16, 16, 64, 16, 16, 64});

constexpr auto kStarvationLimits =
    std::to_array<std::uint64_t>({Pacing::kShortStarvation, Pacing::kShortStarvation,
                                  Pacing::kMediumStarvation, Pacing::kMediumStarvation});
constexpr std::uint32_t kRunsPerLongStarvation = 16;

/// Libraries spin for a while before they sleep, and real bugs sit behind that.
constexpr auto kSpinLimits = std::to_array<std::uint64_t>({0, 0, 256, 4096});

}  // namespace

RunLengths::Kind RunLengths::kind_of(const RunSpec& spec) {
  if (spec.pace != Pacing::kQuickPace) return kSlow;
  return spec.cut != kUnlimited ? kCut : kWhole;
}

std::uint64_t RunLengths::steps_of_next_slow_run() const {
  return usual_steps() * kSlowdowns[slow_runs_ % kSlowdowns.size()] / 4;
}

RunLengths::Kind RunLengths::choose(std::uint64_t number, bool is_last) const {
  if (!has_ended_)
    return is_last || (number >= kFirstCutRuns && planned_[kWhole] == 0) ? kWhole : kCut;
  // A slow run may cost as much as hundreds of others, so half of that has to be earned first.
  if (is_hurried_ &&
      (slow_runs_ == 0 || planned_[kSlow] + steps_of_next_slow_run() / 2 <= planned_[kWhole]))
    return kSlow;
  return usual_steps() > kWorthCutting && planned_[kCut] < planned_[kWhole] ? kCut : kWhole;
}

void RunLengths::assign(RunSpec& spec, std::uint64_t number, bool is_last) {
  Random random(~spec.seed);
  const bool is_patient = random.one_in(kRunsPerLongStarvation);
  spec.starvation_limit = is_patient ? Pacing::kLongStarvation : random.any_of(kStarvationLimits);
  spec.spin_limit = is_patient ? Pacing::kLongStarvation : random.any_of(kSpinLimits);
  const Kind kind = choose(number, is_last);
  std::uint64_t steps = usual_steps() + 1;
  if (kind == kCut) {
    // While no run ends, only the beginning can be searched. Each length then gets as many steps.
    const bool is_endless_so_far = !has_ended_ && planned_[kWhole] != 0;
    steps = spec.cut =
        is_endless_so_far ? std::min(kShortestCut * (number & -number), kShortRun) : kShortRun;
  } else if (kind == kSlow) {
    steps = steps_of_next_slow_run();
    spec.pace = kSlowdowns[slow_runs_++ % kSlowdowns.size()] * Pacing::kQuickPace;
  }
  planned_[kind] += steps;
}

void RunLengths::learn(std::span<const RunSpec> specs, std::uint64_t first,
                       const BatchResult& result) {
  std::uint64_t cut = 0;
  std::uint64_t other_runs = 0;
  std::uint64_t other_steps = 0;
  for (const Feedback& item : result.feedback) {
    is_hurried_ |= item.as<feedback::Hurried>() != nullptr;
    const auto* run = item.as<feedback::LongRun>();
    if (run == nullptr) continue;
    cut += run->was_cut ? 1 : 0;
    if (kind_of(specs[item.run - first]) != kWhole) {
      ++other_runs;
      other_steps += run->steps;
    }
  }
  longest_ = std::max(longest_, result.longest);
  cut_runs_ += cut;
  whole_runs_ += result.runs - other_runs;
  whole_steps_ += result.steps - other_steps;
  if (cut < result.runs && !std::exchange(has_ended_, true)) planned_ = {0, whole_steps_, 0};
}

}  // namespace stressmin
