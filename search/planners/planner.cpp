#include "search/planners/planner.hpp"

#include <algorithm>
#include <array>

namespace stressmin {

// Each of these is defined in the file of its strategy.
PlannerMaker make_portfolio, make_random_planner, make_pct_planner, make_pos_planner,
    make_urw_planner, make_hold_planner, make_feedback_planner, make_noise_planner,
    make_dfs_planner, make_dpor_planner, make_aim_planner;

namespace {

constexpr auto kStrategies = std::to_array<NamedStrategy>({
    {"auto", make_portfolio},
    {"random", make_random_planner},
    {"pct", make_pct_planner},
    {"pos", make_pos_planner},
    {"urw", make_urw_planner},
    {"hold", make_hold_planner},
    {"feedback", make_feedback_planner},
    {"aim", make_aim_planner},
    {"noise", make_noise_planner},
    {"dfs", make_dfs_planner},
    {"dpor", make_dpor_planner},
});

}  // namespace

std::span<const NamedStrategy> all_strategies() { return kStrategies; }

const NamedStrategy& strategy_named(std::string_view name) {
  return *std::ranges::find(kStrategies, name, &NamedStrategy::name);
}

}  // namespace stressmin
