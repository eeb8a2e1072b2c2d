#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "replay/outcome/feedback.hpp"
#include "replay/plan/schedule.hpp"

namespace stressmin {

/// The runs of a search with partial-order reduction, after Abdulla, Aronis, Jonsson and Sagonas,
/// "Source Sets: A Foundation for Optimal Dynamic Partial Order Reduction".
///
/// A *node* is a step of some run at which several threads are tried. A race asks for one of its
/// initials there, and gets a new branch unless one of them has been tried. In each branch the
/// threads of the node's earlier branches are asleep. So a branch has to wait only until those
/// have shown what their step touches, and all else can be run in any order and at the same time.
///
/// A run holds the nodes that lie in its new part, and lives for as long as a later run needs them.
class DporTree {
 public:
  struct Branch;

  /// The run that a branch begins with, or some further options of a choice within its step.
  struct Task {
    std::shared_ptr<Branch> branch;
    std::uint32_t last_option = 0;  // It stands for those from its own up to this one.
    std::uint64_t serial = 0;       // in the order in which tasks were made, or 0 after a split
  };

  DporTree();

  [[nodiscard]] bool has_task() const { return !ready_.empty(); }
  /// Returns how many runs are known to be still to come.
  [[nodiscard]] std::size_t open_tasks() const { return ready_.size(); }

  /// Takes a task with few reversals, unless so many are waiting that memory has to be saved.
  Task take();
  static strategy::Dpor strategy_of(const Task& task);

  /// Takes in what a task's run has sent. Each task that was taken must come here, if need be with
  /// no feedback. Of a task that `is_foreign`, which another shard does, only the first step
  /// counts.
  void learn(const Task& task, std::span<const Feedback> feedback, bool is_foreign = false);

  /// Tasks that are made from now on have no serial number, since other shards do not have them.
  void split() { is_split_ = true; }

 private:
  struct Node;
  struct Sibling;

  static std::shared_ptr<Branch> owner_of(std::shared_ptr<Branch> branch, std::uint32_t step);
  void add_options(const Branch& model, std::uint32_t choice, std::uint32_t first,
                   std::uint32_t last, const std::shared_ptr<Branch>& owner, std::uint32_t step,
                   std::size_t sibling);
  void start_next_sibling(const std::shared_ptr<Branch>& owner, std::uint32_t step);
  void add_task(Branch branch, std::uint32_t last_option = 0);

  std::deque<Task> ready_;
  std::vector<std::pair<std::shared_ptr<Branch>, std::uint32_t>> touched_nodes_;  // by one run
  std::uint64_t serial_ = 0;
  bool is_split_ = false;
};

/// Adds a place to the sorted list, and returns whether it is new there.
bool add_special_place(std::vector<LocationId>& places, LocationId place);

}  // namespace stressmin
