// The strategies whose runs are independent samples, so that their schedulers do nearly everything.

#include <algorithm>

#include "explore/planners/planner.hpp"

namespace stressmin {
namespace {

template <Sampler Kind>
class SamplingPlanner final : public Planner {
 public:
  using Planner::Planner;

  bool draft(Draft& draft) override {
    draft.sampled().sampler = Kind;
    // `random` uses nothing that was learned, so it reaches what a wrong sieve would hide.
    draft.recipe.sifts = Kind != Sampler::random;
    return true;
  }
};

class NoisePlanner final : public Planner {
 public:
  using Planner::Planner;

  void begin_batch(Schedule& schedule) override { knowledge_.teach_conflicts(schedule.lore); }

  bool draft(Draft& draft) override {
    draft.sampled().sampler = Sampler::noise;
    draft.recipe.sifts = false;  // its placement says which steps matter
    return true;
  }
};

class UrwPlanner final : public Planner {
 public:
  using Planner::Planner;

  /// Most runs select the spots around one variable: a conflict, and some that share a spot with
  /// it.
  bool draft(Draft& draft) override {
    constexpr std::size_t kMostSelected = 8;
    constexpr int kLooks = 32;
    draft.sampled().sampler = Sampler::urw;
    const std::vector<Lead>& leads = knowledge_.leads();
    std::vector<Ordering>& selection = draft.sampled().orderings;
    if (leads.empty() || random_.one_in(4)) return true;
    selection.push_back(random_.any_of(leads).ordering);
    for (int look = 0; look < kLooks && selection.size() < kMostSelected; ++look) {
      const Ordering other = random_.any_of(leads).ordering;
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

std::unique_ptr<Planner> make_random_planner(const Knowledge& knowledge,
                                             const PlannerSettings& settings) {
  return std::make_unique<SamplingPlanner<Sampler::random>>(knowledge, settings);
}

std::unique_ptr<Planner> make_pct_planner(const Knowledge& knowledge,
                                          const PlannerSettings& settings) {
  return std::make_unique<SamplingPlanner<Sampler::pct>>(knowledge, settings);
}

std::unique_ptr<Planner> make_pos_planner(const Knowledge& knowledge,
                                          const PlannerSettings& settings) {
  return std::make_unique<SamplingPlanner<Sampler::pos>>(knowledge, settings);
}

std::unique_ptr<Planner> make_noise_planner(const Knowledge& knowledge,
                                            const PlannerSettings& settings) {
  return std::make_unique<NoisePlanner>(knowledge, settings);
}

std::unique_ptr<Planner> make_urw_planner(const Knowledge& knowledge,
                                          const PlannerSettings& settings) {
  return std::make_unique<UrwPlanner>(knowledge, settings);
}

}  // namespace stressmin
