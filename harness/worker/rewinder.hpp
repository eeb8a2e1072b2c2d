#pragma once

#include <memory>
#include <optional>
#include <string>

#include "harness/protocol/channel_writer.hpp"
#include "harness/worker/run_program.hpp"
#include "harness/worker/snapshot.hpp"

namespace stressmin {

/// Lets one process make many runs. At first it takes the process back to the start of the program
/// after each. Once a run has shown how far the set-up goes, it makes a checkpoint there.
class Rewinder {
 public:
  /// Without `is_wanted`, the process makes a single run.
  Rewinder(WorkerStatus& status, ChannelWriter& writer, bool is_wanted);

  /// Takes the process back after a run. Returns false if it is good for no further one.
  [[nodiscard]] bool rewind();

  /// Returns whether the plan can be run after `rewind`.
  [[nodiscard]] static bool suits(const Plan& plan) { return engine->can_run(plan); }

  /// Makes a run like `run_program`. One that is `aside` only serves to check another.
  Outcome& run(const RunSetup& setup, const Plan& plan, FeedbackSink& sink,
               const Listeners& listeners, bool is_aside = false);

  /// Returns whether the last run has left the process such that it could have been rewound.
  [[nodiscard]] bool was_undoable() const { return was_undoable_; }

  /// Returns what the last run's set-up has cost after it read the date, or 0 if that is little.
  [[nodiscard]] std::uint64_t cost_after_date() const;

 private:
  void take_snapshot(std::vector<AddressRange> memory);
  void make_checkpoint(const CheckpointOffer& offer, bool is_recorded);

  WorkerStatus& status_;
  ChannelWriter& writer_;
  std::unique_ptr<Snapshot> snapshot_;
  bool was_undoable_ = true;
  bool needs_rewinding_ = false;

  CheckpointOffer checkpoint_;
  CheckpointOffer offer_for_any_date_;  // These three are of the last run.
  CheckpointOffer last_offer_;
  std::uint32_t date_ = 0;
  std::optional<ChannelWriter::Prefix> recording_;  // up to the checkpoint
  std::string output_;                              // likewise
};

/// After a crash, the runtime's own memory may have been overwritten too.
bool has_ended_cleanly(const Outcome& outcome);

}  // namespace stressmin
