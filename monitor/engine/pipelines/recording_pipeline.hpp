#pragma once

#include <optional>
#include <vector>

#include "monitor/engine/pipelines/arrival_counter.hpp"
#include "monitor/engine/pipelines/event_recorder.hpp"
#include "monitor/engine/run_state.hpp"

namespace stressmin {

/// Takes a recorded run from the engine to its event sink: the events inside the kept spans, and
/// all threads and choices. The engine tests `is_active` or `is_on` before it calls the rest, so a
/// run that is not recorded pays only for those tests.
class RecordingPipeline {
 public:
  RecordingPipeline(RunState& run, LoadedModules& modules, const ThreadContextPool& contexts)
      : run_(run), modules_(modules), contexts_(contexts) {}

  /// Either event sink may be null. The second hears where the threads are if a run without the
  /// first is stopped.
  void begin_run(EventSink* event_sink, EventSink* late_event_sink);
  /// Does the same for a run from a checkpoint. One that is recorded gets a copy of the saved
  /// recorder.
  void resume_run(const std::optional<EventRecorder>& saved, const EventSink* event_sink,
                  EventSink* late_event_sink);
  [[nodiscard]] std::optional<EventRecorder> copy_of_recorder() const { return recorder_; }
  /// Gives the run its first interruptions, and the visits of the places that were counted.
  void end_run(Run& run);

  /// Returns whether the run is recorded.
  [[nodiscard]] bool is_active() const { return recorder_.has_value(); }
  /// Returns whether it is recorded and inside a kept span.
  [[nodiscard]] bool is_on() const { return is_on_; }
  /// Returns null unless the run is recorded.
  EventRecorder* recorder() { return recorder_ ? &*recorder_ : nullptr; }

  /// Begins to count the arrivals at the places that the plan lists.
  void begin_counting();
  [[nodiscard]] std::span<const LocationId> counted_places() const { return arrivals_.places(); }
  /// The running thread has come to a place that is armed.
  [[gnu::noinline]] void note_arrival(const Thread& self);

  void note_thread(Thread& thread, const ThreadRecord& record);
  /// Finds the call stack of the running thread's pending operation.
  [[gnu::noinline]] void note_pending(Thread& self);
  /// Opens the event of the thread that has been chosen.
  [[gnu::noinline]] void note_opening(Thread& thread, std::uint8_t flags);
  [[gnu::noinline]] void note_switch(Thread& self, Thread& next, bool is_interruption);
  [[gnu::noinline]] void note_resuming(Thread& self);
  [[gnu::noinline]] void note_choice(const Thread& self, Choice::Kind kind, std::uint64_t value);
  /// Records which thread runs next, unless the default schedule says the same.
  [[gnu::noinline]] void note_decision(const Thread& self, const Point& point, ThreadIndex choice);

  /// Turns the recording of events on or off at the edge of a kept span.
  void follow_kept_spans(Thread& self);
  /// Finds the call stack of every thread, in a run that is being stopped. Returns false if no
  /// event sink would hear of them.
  bool locate_all_threads();

 private:
  RunState& run_;
  LoadedModules& modules_;
  const ThreadContextPool& contexts_;
  std::optional<EventRecorder> recorder_;
  EventSink* late_event_sink_ = nullptr;
  std::vector<Interruption> interruptions_;
  ArrivalCounter arrivals_;
  bool is_on_ = false;
  bool is_locating_ = false;  // Threads are resumed only to say where they are.
};

}  // namespace stressmin
