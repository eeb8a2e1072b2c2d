#pragma once

#include "monitor/engine/pipelines/event_recorder.hpp"
#include "monitor/engine/run_state.hpp"

namespace stressmin {

/// Returns a failure that lists what each live thread waits for. A livelock of threads that spin
/// for each other's locks becomes a deadlock. `recorder` is null unless the run is recorded.
Failure describe_hang(const RunState& run, FailureKind kind, EventRecorder* recorder);

/// Returns where the threads are in a run that is stopped. Here `Waiter::spinning` marks those that
/// are not blocked.
Failure describe_stopped_run(const RunState& run, EventRecorder* recorder);

/// The threads that have run since the event with this number count as spinning.
Failure describe_endless_run(const RunState& run, std::uint64_t since, EventRecorder* recorder);

}  // namespace stressmin
