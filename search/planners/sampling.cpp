// The strategies whose runs are independent samples, so that their schedulers do nearly everything.

#include <algorithm>

#include "search/planners/planner.hpp"

namespace stressmin {
namespace {

template <Sampler Kind>
class SamplingPlanner final : public Planner {
 public:
  using Planner::Planner;

  bool plan_run(RunRequest& request) override {
    request.sampled().sampler = Kind;
    // `random` uses nothing that was learned, so it reaches what a wrong filter would hide.
    request.spec.filters_accesses = Kind != Sampler::random;
    return true;
  }
};

class NoisePlanner final : public Planner {
 public:
  using Planner::Planner;

  void begin_batch(Schedule& schedule) override { state_.fill_conflicts(schedule.hints); }

  bool plan_run(RunRequest& request) override {
    request.sampled().sampler = Sampler::noise;
    request.spec.filters_accesses = false;  // its placement says which steps matter
    return true;
  }
};

class UrwPlanner final : public Planner {
 public:
  using Planner::Planner;

  /// Most runs select the locations around one variable: a conflict, and some that share a location
  /// with it.
  bool plan_run(RunRequest& request) override {
    constexpr std::size_t kMostSelected = 8;
    request.sampled().sampler = Sampler::urw;
    const std::vector<ConflictPair>& conflict_pairs = state_.conflict_pairs();
    std::vector<LocationId>& places = request.sampled().places;
    if (conflict_pairs.empty() || random_.one_in(4)) return true;
    for (std::size_t look = 0;
         look < kMostSelected * kMostSelected / 2 && places.size() < kMostSelected; ++look) {
      const auto [at, until] = random_.any_of(conflict_pairs).ordering;
      if (!places.empty() &&
          std::ranges::count(places, at) + std::ranges::count(places, until) == 0)
        continue;
      for (const LocationId place : {at, until}) {
        if (std::ranges::count(places, place) == 0) places.push_back(place);
      }
    }
    return true;
  }
};

}  // namespace

std::unique_ptr<Planner> make_random_planner(const SearchState& state,
                                             const PlannerSettings& settings) {
  return std::make_unique<SamplingPlanner<Sampler::random>>(state, settings);
}

std::unique_ptr<Planner> make_pct_planner(const SearchState& state,
                                          const PlannerSettings& settings) {
  return std::make_unique<SamplingPlanner<Sampler::pct>>(state, settings);
}

std::unique_ptr<Planner> make_pos_planner(const SearchState& state,
                                          const PlannerSettings& settings) {
  return std::make_unique<SamplingPlanner<Sampler::pos>>(state, settings);
}

std::unique_ptr<Planner> make_noise_planner(const SearchState& state,
                                            const PlannerSettings& settings) {
  return std::make_unique<NoisePlanner>(state, settings);
}

std::unique_ptr<Planner> make_urw_planner(const SearchState& state,
                                          const PlannerSettings& settings) {
  return std::make_unique<UrwPlanner>(state, settings);
}

}  // namespace stressmin
