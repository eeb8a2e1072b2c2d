#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "cli/suite/attempt.hpp"

namespace stressmin {

/// What a fork of the driver does.
using Work = std::function<std::vector<Attempt>()>;

struct Task {
  const SuiteEntry* entry;  // It says which tasks may run at once.
  /// Returns its work, when its turn has come. It is told how many tasks are waiting, this one
  /// included, and how many processes it may use.
  std::function<Work(std::size_t waiting, std::uint32_t jobs)> start;
  /// Gets what the work has returned, or nothing if its process has died.
  std::function<void(std::optional<std::vector<Attempt>>)> finish;
};

/// Runs the tasks in their order, up to `jobs` at once. Those whose turn has not come by
/// `last_start`, or before an interrupt, are left out. `on_wait` is called whenever it has to wait.
void run_tasks(std::list<Task> tasks, std::uint32_t jobs,
               std::chrono::steady_clock::time_point last_start,
               const std::function<void()>& on_wait);

Attempt attempt_of_a_dead_job();

}  // namespace stressmin
