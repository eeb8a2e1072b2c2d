#pragma once

#include <cstdint>
#include <optional>

#include "monitor/engine/pipelines/analysis_feed.hpp"
#include "monitor/engine/set_up/stand_ins.hpp"

namespace stressmin {

/// A place in the set-up at which a checkpoint can be made.
struct CheckpointOffer {
  std::uint64_t number = 0;  // It is the same in every run. 0 stands for the start of the program.
  std::uint64_t silent_steps = 0;  // before it
  std::uint64_t cost = 0;          // of getting there, in such steps
};

/// What the set-up has asked of its plan so far. A plan that answers otherwise cannot use a
/// checkpoint that lies after that.
struct SetUpInputs {
  bool has_read_a_clock = false;
  bool has_called_rand = false;
  std::optional<CheckpointOffer> before_date;  // the last offer, when it first read the date
};

/// The *set-up* is the beginning of a run in which nothing can be chosen. It ends before the first
/// spawn, marked call, pick or wait. It is the same under every plan, so a worker makes it once,
/// and starts its later runs from a Checkpoint in it.
///
/// The plan's scheduler and analyses take no part in it. Every run goes that way, so a run from a
/// checkpoint and a whole one cannot differ.
///
/// There is no checkpoint while the set-up has a file open or memory of its own mapped, nor after
/// it has changed a file or its directory. Test frameworks read the date early, so where the set-up
/// is costly, a search gives many runs in a row the same date.
class SetUp {
 public:
  /// How far a set-up has come.
  struct Progress {
    SetUpInputs inputs;
    std::uint64_t offers = 0;
    CheckpointOffer last_offer;
  };

  /// A copy of a set-up that has paused. An empty one is that at the start of the program.
  struct Saved {
    Progress progress;
    std::size_t steps = 0;  // that the SetUpScheduler has kept
    SetUpListener::Facts facts;
  };

  SetUp(RunState& run, AnalysisFeed& analysis, const WorkerStatus& status, Fiber& home)
      : run_(run), analysis_(analysis), status_(status), home_(home) {}

  /// Goes on from `saved`, and pauses the run at the offer with the number `pauses_at`, unless that
  /// is 0. Returns the scheduler that stands in for the given one.
  Scheduler& begin(const Saved& saved, Scheduler& scheduler, AnalysisListener* listener,
                   std::uint64_t pauses_at);
  /// Hands the run to its analyses, and returns its scheduler.
  Scheduler& end();
  /// Takes that scheduler through the steps so far, if it follows an earlier run. Returns false if
  /// it has no use for the rest of the run.
  bool catch_up();
  [[nodiscard]] bool is_over() const { return next_scheduler_ == nullptr; }

  /// Says that a later run could start here. The runtime's frames on the stack must own nothing,
  /// and no step may be in progress.
  [[gnu::always_inline]] void offer_checkpoint() {
    if (is_repeatable_) [[unlikely]] {
      consider_checkpoint();
    }
  }
  /// Says that no later run can start after this point.
  void forbid_checkpoints() { is_repeatable_ = false; }
  /// Returns the last place of the last run at which a checkpoint could have been made.
  [[nodiscard]] CheckpointOffer last_offer() const { return progress_.last_offer; }
  /// Returns the last one that suits runs with another date too.
  [[nodiscard]] CheckpointOffer last_offer_for_any_date() const {
    return progress_.inputs.before_date.value_or(progress_.last_offer);
  }

  [[nodiscard]] bool has_paused() const { return paused_stack_.high != 0; }
  [[nodiscard]] Saved save() const {
    return {progress_, scheduler_.steps().size(), listener_.facts};
  }
  /// Ends the pause, and returns the part of the main thread's stack that is in use.
  AddressRange take_paused_stack() { return std::exchange(paused_stack_, {}); }

  // These give the parts of the plan that most runs have in common, and note that they were read.
  std::uint32_t environment_seed();
  std::uint32_t date();
  const Pick* listed_rand(const PickId& id);
  /// Returns whether the run has read a clock or drawn a random number, other than a pick.
  [[nodiscard]] bool has_read_inputs() const;

 private:
  [[gnu::noinline]] void consider_checkpoint();

  RunState& run_;
  AnalysisFeed& analysis_;
  const WorkerStatus& status_;
  Fiber& home_;
  Scheduler* next_scheduler_ = nullptr;
  AnalysisListener* next_listener_ = nullptr;
  bool is_repeatable_ = false;  // So far it would have gone the same way under other plans.
  std::uint64_t pauses_at_ = 0;
  AddressRange paused_stack_;
  Progress progress_;
  SetUpScheduler scheduler_;
  SetUpListener listener_;
};

}  // namespace stressmin
