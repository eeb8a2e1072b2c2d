#pragma once

#include <array>
#include <memory>
#include <variant>

#include "search/planners/dpor_tree.hpp"
#include "search/planners/frontier.hpp"
#include "search/planners/planner.hpp"

namespace stressmin {

/// Most faults show in a test's first few schedules, which are *shallow*.
enum Depth : std::uint8_t { kShallow, kDeep };

/// The schedules that one generated test has still to be run under. They are all those up to a
/// bound on preemptions, or without a bound, one of each class.
class TestSchedules {
 public:
  /// What has to be kept of a run until its feedback has come.
  using Ticket = std::variant<std::shared_ptr<const Path>, DporTree::Task>;

  explicit TestSchedules(std::optional<std::uint32_t> bound) : bound_(bound) {}

  [[nodiscard]] bool has_run(Depth depth) const;
  Ticket plan_run(Depth depth, Random& random, RunRequest& request);
  void learn(const Ticket& ticket, std::span<const Feedback> feedback);

  /// Returns whether all of them have been run.
  [[nodiscard]] bool is_covered() const;
  [[nodiscard]] std::size_t waiting_runs() const {
    return bound_ ? frontiers_[kDeep].branches() : tree_.open_tasks();
  }

 private:
  std::optional<std::uint32_t> bound_;
  bool needs_root_ = true;
  std::array<Frontier, 2> frontiers_;
  DporTree tree_;
  std::uint64_t taken_ = 0;
  std::uint64_t covered_ = 0;  // of those, the runs that have reported and left no gap
};

}  // namespace stressmin
