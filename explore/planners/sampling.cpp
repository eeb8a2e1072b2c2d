// The strategies whose runs are independent samples, so that their schedulers do nearly everything.

#include <algorithm>

#include "explore/planners/planner.hpp"

namespace stressmin {
namespace {

template <Strategy Kind>
class SamplingPlanner final : public Planner {
 public:
  using Planner::Planner;

  bool draft(Draft& draft) override {
    draft.recipe.strategy = Kind;
    // `random` uses nothing that was learned, so it reaches what a wrong sieve would hide.
    draft.recipe.sifts = Kind != Strategy::random;
    return true;
  }
};

class NoisePlanner final : public Planner {
 public:
  using Planner::Planner;

  void begin_batch(Schedule& schedule) override { knowledge_.teach_conflicts(schedule.lore); }

  bool draft(Draft& draft) override {
    draft.recipe.strategy = Strategy::noise;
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
    draft.recipe.strategy = Strategy::urw;
    const std::vector<Lead>& leads = knowledge_.leads();
    if (leads.empty() || random_.one_in(4)) return true;
    draft.marks.push_back(random_.any_of(leads).ordering);
    for (int look = 0; look < kLooks && draft.marks.size() < kMostSelected; ++look) {
      const Mark other = random_.any_of(leads).ordering;
      const auto meets = [&](Mark mark) {
        return mark.a == other.a || mark.a == other.b || mark.b == other.a || mark.b == other.b;
      };
      if (std::ranges::any_of(draft.marks, meets)) draft.marks.push_back(other);
    }
    return true;
  }
};

}  // namespace

std::unique_ptr<Planner> make_random_planner(const Knowledge& knowledge,
                                             const PlannerSettings& settings) {
  return std::make_unique<SamplingPlanner<Strategy::random>>(knowledge, settings);
}

std::unique_ptr<Planner> make_pct_planner(const Knowledge& knowledge,
                                          const PlannerSettings& settings) {
  return std::make_unique<SamplingPlanner<Strategy::pct>>(knowledge, settings);
}

std::unique_ptr<Planner> make_pos_planner(const Knowledge& knowledge,
                                          const PlannerSettings& settings) {
  return std::make_unique<SamplingPlanner<Strategy::pos>>(knowledge, settings);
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
