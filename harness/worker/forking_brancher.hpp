#pragma once

#include "harness/protocol/messages.hpp"
#include "monitor/engine/engine.hpp"

namespace stressmin {

/// Lets the runs of a batch start from a checkpoint at the end of their lead.
///
/// The worker makes the lead once, and stays there. Each run is then a fork, a *branch*, which goes
/// on with a seed of its own. A branch can only ever report that its run is of no interest. If it
/// reaches the goal, dies, or is about to act outside its own memory, the worker goes on with that
/// same run itself, as it does with the last one. So a batch gives the same with and without forks.
class ForkingBrancher final : public Brancher {
 public:
  ForkingBrancher(SharedChannel& channel, Batch& batch) : channel_(channel), batch_(batch) {}

  void branch() override;

  /// Takes the lead off the work of a run that has ended, if it could have been a branch.
  void discount(Outcome& outcome);

  [[nodiscard]] bool is_branch() const { return is_branch_; }
  [[noreturn]] static void end_branch(bool is_accounted_for);

 private:
  /// Returns in both processes. In the worker it says whether the run has been accounted for.
  bool fork_a_run();

  SharedChannel& channel_;
  Batch& batch_;
  std::uint64_t saved_work_ = 0;
  bool is_branch_ = false;
};

}  // namespace stressmin
