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
    constexpr int kLooks = 32;
    request.sampled().sampler = Sampler::urw;
    const std::vector<ConflictPair>& conflict_pairs = state_.conflict_pairs();
    std::vector<Ordering>& selection = request.sampled().orderings;
    if (conflict_pairs.empty() || random_.one_in(4)) return true;
    selection.push_back(random_.any_of(conflict_pairs).ordering);
    for (int look = 0; look < kLooks && selection.size() < kMostSelected; ++look) {
      const Ordering other = random_.any_of(conflict_pairs).ordering;
      const auto meets = [&](Ordering each) {
        return each.at == other.at || each.at == other.until || each.until == other.at ||
               each.until == other.until;
      };
      if (std::ranges::any_of(selection, meets)) selection.push_back(other);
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
