#pragma once

#include <optional>

#include "monitor/engine/pipelines/recording_pipeline.hpp"
#include "monitor/engine/set_up/set_up.hpp"

namespace stressmin {

/// The engine's state in a set-up that has paused, from which later runs start. The test's memory
/// is not part of it: the worker keeps that, in a snapshot.
class Checkpoint {
 public:
  Checkpoint(RunState& run, const SetUp& set_up, const RecordingPipeline& recording);

  /// Returns whether a run of this plan would come to the checkpoint too.
  [[nodiscard]] bool suits(const Plan& plan) const;

  const RunState::Saved state;
  const SetUp::Saved set_up;
  const std::optional<EventRecorder> recorder;

 private:
  // These three are of the plan that has led here.
  NondeterminismOptions nondeterminism_;
  std::uint32_t environment_seed_;
  std::uint32_t date_;
};

}  // namespace stressmin
