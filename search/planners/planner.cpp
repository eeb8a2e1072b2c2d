#include "search/planners/planner.hpp"

#include <algorithm>
#include <array>

namespace stressmin {

// Each of these is defined in the file of its strategy.
PlannerMaker make_default_planner, make_fuzzer, make_hold_planner, make_random_planner,
    make_pct_planner, make_pos_planner, make_urw_planner, make_noise_planner, make_dfs_planner,
    make_dpor_planner;

namespace {

constexpr auto kStrategies = std::to_array<NamedStrategy>({
    {"auto", make_default_planner},
    {"random", make_random_planner},
    {"pct", make_pct_planner},
    {"pos", make_pos_planner},
    {"urw", make_urw_planner},
    {"hold", make_hold_planner},
    {"feedback", make_fuzzer},
    {"aim", make_fuzzer},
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
