#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "trace/executor.hpp"

namespace stressmin {

struct SearchOptions {
  std::uint64_t seed = 1;
  std::uint64_t runs = UINT64_MAX;
  Deadline deadline = Deadline::max();
  Liberties liberties;
  Limits limits;
  std::function<void()> on_progress;
  std::function<void(const std::string&)> on_warning;
};

struct Finding {
  Scenario scenario;
  Limits limits;
  Run run;
};

/// Makes a finding of a failing run of `plan`. Throws an Error unless it replays.
Finding confirm(Executor& executor, const Plan& plan, Run run);

/// Looks for a failing run. The result depends on the seed and not on how the executor shares the
/// runs out: the lowest failing run wins. A failure counts only once a fresh process has repeated
/// it event for event. Throws an Error if a run meets something that stressmin cannot control.
std::optional<Finding> search(Executor& executor, const SearchOptions& options);

}  // namespace stressmin
