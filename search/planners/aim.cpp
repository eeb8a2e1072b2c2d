// `aim`: holds threads at rare places and around rare events, which search/schedulers/aim.cpp
// does. This half goes on from the runs that have reached something rare. It repeats their inputs
// and their beginnings, and lets the scheduler draw the rest.
//
// What was first reached in the nth run comes about once in n runs. So the later a feature is
// found, the more runs start from it. Other runs start from a place that a run passes only a few
// times, such as the beginning of a resize, with some threads stopped a little short of where they
// were.

#include <algorithm>
#include <array>
#include <unordered_set>

#include "search/planners/planner.hpp"

namespace stressmin {
namespace {

using FeatureKind = feedback::Reached::Kind;

constexpr std::size_t kMostStarts = 4096;
constexpr int kLooksForAStart = 4;

/// A new feature gets one run for so many runs that it took to find, up to a limit.
struct Allowance {
  std::uint64_t runs_to_earn_one;
  std::uint64_t most;
};
constexpr Allowance kAllowanceOfAPlace = {4, 32};
constexpr Allowance kAllowanceOfAValue = {64, 16};

/// How many steps short of its end a thread is stopped, at most.
constexpr auto kLongestSetbacks = std::to_array<std::uint32_t>({4, 16, 16, 64, 256});

class AimPlanner final : public Planner {
 public:
  using Planner::Planner;

  void begin_batch(Schedule& schedule) override {
    state_.fill_frequencies(schedule.hints.frequencies);
    schedule.hints.features = features_;
    for (const ConflictPair& pair : std::span(state_.conflict_pairs()).subspan(known_pairs_))
      contended_.insert({pair.ordering.at, pair.ordering.until, pair.delayed});
    known_pairs_ = state_.conflict_pairs().size();
    for (Start& start : rare_places_) {
      constexpr std::uint32_t kOnePass = PlaceFrequencies::kOnePass;
      const LocationId place{start.feature};
      const std::uint32_t passes = schedule.hints.frequencies.at(place);
      // A place that every run passes, and that has never met a conflict, is mere scaffolding.
      const bool matters = passes < kOnePass || contended_.contains(place);
      start.worth = matters ? 1 / (passes + kOnePass / 4.0) : 0;
    }
  }

  bool plan_run(RunRequest& request) override {
    ++runs_;
    request.sampled().sampler = Sampler::aim;
    if (!new_features_.empty() && !random_.one_in(4)) {
      Start& start = most_promising(new_features_);
      go_on_from(start, random_.one_in(3), request);
      if (start.uses < start.worth) return true;
      std::swap(start, new_features_.back());
      new_features_.pop_back();
    } else if (!rare_places_.empty() && random_.one_in(4)) {
      go_on_from(most_promising(rare_places_), !random_.one_in(4), request);
    }
    return true;
  }

  void learn(const RunFeedback& run) override {
    std::shared_ptr<std::vector<Stretch>> stretches;
    for (const Feedback& item : run.feedback) {
      const auto* ran = item.as<feedback::Ran>();
      const auto* reached = item.as<feedback::Reached>();
      if (ran == nullptr && reached == nullptr) continue;
      if (stretches == nullptr) stretches = std::make_shared<std::vector<Stretch>>();
      if (ran != nullptr) stretches->push_back(ran->stretch);
      if (reached == nullptr) continue;
      keep({.feature = reached->feature,
            .input_seed = run.spec.input_seed != 0 ? run.spec.input_seed : run.spec.seed,
            .stretches = stretches,
            .length = std::ssize(*stretches),
            .last = reached->last},
           reached->kind);
    }
  }

 private:
  /// The way to a feature.
  struct Start {
    [[nodiscard]] double promise() const { return worth / (1 + uses); }

    std::uint32_t feature = 0;
    std::uint64_t input_seed = 0;
    std::shared_ptr<const std::vector<Stretch>> stretches;  // of the whole run
    std::ptrdiff_t length = 0;                              // of those that come before `last`
    Stretch last;
    double worth = 0;  // For a new feature, this is the number of runs that it gets.
    std::uint32_t uses = 0;
  };

  /// A rare place keeps the latest way to it, so that its runs do not all have the same inputs.
  void keep(Start start, FeatureKind kind) {
    if (kind == FeatureKind::rare_place) {
      const auto known = std::ranges::find(rare_places_, start.feature, &Start::feature);
      (known != rare_places_.end() ? *known : room_in(rare_places_)) = std::move(start);
      return;
    }
    if (features_.has(start.feature)) return;
    features_.add(start.feature);
    const Allowance allowance =
        kind == FeatureKind::place ? kAllowanceOfAPlace : kAllowanceOfAValue;
    // The first batches meet all that is common.
    constexpr std::uint64_t kFirstRuns = 16;
    const std::uint64_t runs = std::min(runs_ / allowance.runs_to_earn_one, allowance.most);
    start.worth = static_cast<double>(runs);
    if (runs > 0 && runs_ >= kFirstRuns) room_in(new_features_) = std::move(start);
  }

  Start& room_in(std::vector<Start>& starts) {
    return starts.size() < kMostStarts ? starts.emplace_back() : random_.any_of(starts);
  }

  Start& most_promising(std::vector<Start>& starts) {
    Start* start = &random_.any_of(starts);
    for (int look = 1; look < kLooksForAStart; ++look) {
      Start& other = random_.any_of(starts);
      if (other.promise() > start->promise()) start = &other;
    }
    return *start;
  }

  void go_on_from(Start& start, bool stops_short, RunRequest& request) {
    ++start.uses;
    request.spec.input_seed = start.input_seed;
    std::vector<Stretch>& beginning = request.sampled().beginning;
    beginning.assign(start.stretches->begin(), start.stretches->begin() + start.length);
    beginning.push_back(start.last);
    if (!stops_short) {
      for (Stretch& stretch : beginning) stretch.ends_in_hold = random_.one_in(2);
      return;
    }
    stop_short(beginning, random_.any_of(beginning).thread);
    while (random_.one_in(3)) stop_short(beginning, random_.any_of(beginning).thread);
  }

  void stop_short(std::vector<Stretch>& beginning, ThreadIndex thread) {
    const std::uint32_t end =
        std::ranges::find(beginning.rbegin(), beginning.rend(), thread, &Stretch::thread)->until;
    const std::uint32_t setback = 1 + random_.below(random_.any_of(kLongestSetbacks));
    if (setback >= end) return;
    for (Stretch& stretch : beginning) {
      if (stretch.thread == thread && stretch.until >= end - setback)
        stretch = {thread, end - setback, true};
    }
  }

  FeatureSet features_;
  std::vector<Start> new_features_;
  std::vector<Start> rare_places_;
  std::unordered_set<LocationId> contended_;
  std::size_t known_pairs_ = 0;
  std::uint64_t runs_ = 0;
};

}  // namespace

std::unique_ptr<Planner> make_aim_planner(const SearchState& state,
                                          const PlannerSettings& settings) {
  return std::make_unique<AimPlanner>(state, settings);
}

}  // namespace stressmin
