#include "monitor/engine/pipelines/recording_pipeline.hpp"

#include <utility>

namespace stressmin {

void RecordingPipeline::begin_run(EventSink* event_sink, EventSink* late_event_sink) {
  if (event_sink != nullptr) recorder_.emplace(*event_sink, modules_, run_.plan->kept);
  late_event_sink_ = late_event_sink;
  is_on_ = event_sink != nullptr;
}

void RecordingPipeline::resume_run(const std::optional<EventRecorder>& saved,
                                   const EventSink* event_sink, EventSink* late_event_sink) {
  recorder_.reset();
  if (event_sink != nullptr) recorder_.emplace(*saved).keeper() = EventKeeper(run_.plan->kept);
  late_event_sink_ = late_event_sink;
  is_on_ = event_sink != nullptr;
}

void RecordingPipeline::end_run(Run& run) {
  recorder_.reset();
  run.interruptions = std::exchange(interruptions_, {});
  if (!arrivals_.places().empty()) run.visits = std::exchange(arrivals_, {}).visits();
}

void RecordingPipeline::begin_counting() {
  arrivals_ = ArrivalCounter(run_.plan->kept.counted_places);
  arrivals_.add_thread(run_.count() - 1);
}

void RecordingPipeline::note_arrival(const Thread& self) {
  arrivals_.note(self.index, self.operation, run_.totals.events);
}

void RecordingPipeline::note_thread(Thread& thread, const ThreadRecord& record) {
  arrivals_.add_thread(thread.index);
  recorder_->event_sink().on_thread(record);
  recorder_->add_memory_of(thread, contexts_.storage_of(thread.context));
}

void RecordingPipeline::note_pending(Thread& self) {
  const CallStackTable::Found found = recorder_->call_stacks().locate(self.caller, self.stack);
  self.call_stack = found.index;
  self.operation.stack_hash = found.stack_hash;
  recorder_->event_sink().on_pending(self.index, self.caller.slot());
}

void RecordingPipeline::note_opening(Thread& thread, std::uint8_t flags) {
  const std::uint64_t address = thread.operation.address;
  recorder_->open(thread, run_.totals.events, flags);
  recorder_->add_missed_block(run_.heap, address);
  const Thread* owner = run_.threads.owner_of_stack(address);
  if (owner != nullptr && owner != &thread) recorder_->add_frame(*owner, address);
  if (&thread == run_.current) recorder_->enter_step();
}

void RecordingPipeline::note_switch(Thread& self, Thread& next, bool is_interruption) {
  // A stack can be read only by its own thread, so each is located before it is left.
  if (!is_on_) note_pending(self);
  if (const std::uint32_t index = std::exchange(next.turn.interruption, kNone); index != kNone)
    interruptions_[index].resumed_at = run_.totals.events;
  if (!is_interruption || interruptions_.size() == Interruption::kMostListed ||
      (self.yielded && run_.spinning(self.index)))
    return;
  self.turn.interruption = static_cast<std::uint32_t>(interruptions_.size());
  interruptions_.push_back({run_.totals.events});
}

void RecordingPipeline::note_resuming(Thread& self) {
  if (!is_locating_) return recorder_->enter_step();
  note_pending(self);
  run_.current->fiber.resume();
}

void RecordingPipeline::note_choice(const Thread& self, Choice::Kind kind, std::uint64_t value) {
  if (!is_on_) note_pending(*run_.current);
  recorder_->event_sink().on_choice({self.key, run_.steps_of(self.index), value,
                                     self.operation.stack_hash, kind, run_.totals.events,
                                     arrivals_.arrivals_of(self.index, self.operation)});
}

void RecordingPipeline::note_decision(const Thread& self, const Point& point, ThreadIndex choice) {
  if (choice == kNone || choice == default_choice(point, run_)) return;
  const Choice::Kind kind = !run_.enabled(choice) ? Choice::Kind::timeout
                            : point.gives_way()   ? Choice::Kind::successor
                                                  : Choice::Kind::preemption;
  note_choice(self, kind, static_cast<std::uint64_t>(run_.threads[choice].key));
}

void RecordingPipeline::follow_kept_spans(Thread& self) {
  const bool keeps = recorder_->keeper().keeps(run_.totals.events, self.operation);
  if (std::exchange(is_on_, keeps) == keeps) return;
  recorder_->set_on(keeps);
  if (!keeps) return;
  note_pending(self);
  for (Thread* thread : run_.threads.live())
    recorder_->add_memory_of(*thread, contexts_.storage_of(thread->context));
}

bool RecordingPipeline::locate_all_threads() {
  if (!recorder_) {
    if (late_event_sink_ == nullptr) return false;
    recorder_.emplace(*late_event_sink_, modules_, run_.plan->kept);
    for (ThreadIndex index = 0; index < run_.count(); ++index)
      late_event_sink_->on_thread({.key = run_.threads[index].key});
    is_locating_ = true;
    for (Thread* thread : run_.threads.live()) {
      if (thread != run_.current && thread->operation.kind != EventKind::start)
        thread->fiber.resume();
    }
    is_locating_ = false;
  }
  run_.current->call_stack = recorder_->call_stacks().capture().index;
  return true;
}

}  // namespace stressmin
