#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "replay/testbed/testbed.hpp"
#include "search/confirmation.hpp"
#include "search/known/suppressions.hpp"
#include "search/planners/planner.hpp"
#include "search/warning.hpp"

namespace stressmin {

inline constexpr std::chrono::seconds kDefaultSearchTime{10};

/// However short the time is, a short test gets its first runs.
inline constexpr std::chrono::milliseconds kLeastSearchTime{200};

struct SearchOptions {
  PlannerSettings settings;
  PlannerMaker* generator = nullptr;
  std::uint64_t runs = UINT64_MAX;  // of all shards together
  Deadline deadline = Deadline::max();
  NondeterminismOptions nondeterminism;
  Limits limits;
  CoverageOptions coverage_options;
  bool ends_at_saturation = false;
  bool keeps_going = false;
  bool needs_threads = false;  // It ends after its first runs if those have had only one.
  bool wants_suspicions = false;
  Suppressions suppressions;
  bool accepts_all = false;  // Whatever it finds gets an entry of its own, and so is suppressed.
  /// Hears of each failure that differs from those before it, as soon as that is confirmed.
  std::function<void(ConfirmedFailure)> on_finding;
  std::function<void(const Summary&)> on_progress;
  std::function<void(const SearchWarning&)> on_warning;

  /// If there is one, it is asked after each batch whether the search should end.
  std::function<bool()> is_pointless;
};

/// Looks for a failing run. The result depends on the seed and not on how the executor shares the
/// runs out: the lowest failing run wins. A failure counts only once a fresh process has repeated
/// it event for event. Throws an Error if a run meets something that stressmin cannot control.
Summary search(const Testbed& testbed, const SearchOptions& options);

}  // namespace stressmin
