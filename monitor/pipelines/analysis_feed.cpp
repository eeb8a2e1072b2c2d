#include "monitor/pipelines/analysis_feed.hpp"

#include "trace/names.hpp"

namespace stressmin {
namespace {

bool leaves_unchanged(const Thread& self, std::uint64_t value) {
  const Operation& operation = self.operation;
  if (operation.kind == EventKind::release) return value > 1;
  return operation.kind == EventKind::atomic_update && operation.lag == 0 &&
         operation.address % 8 + operation.size <= sizeof value &&
         self.overwritten(operation.size) == value;
}

}  // namespace

const Failure* AnalysisFeed::pass_on(const Thread& self, std::uint64_t value, std::uint8_t flags,
                                     EventRecorder* recorder) {
  const Operation& operation = self.operation;
  if ((ignores_accesses_ || run_.count() == 1) && operation.size != 0) return nullptr;

  AnalysisEvent event{operation, flags,
                      self.scopes.hide_from(kDetectors) ? Visibility::quiet : self.visibility};
  event.flags |= (leaves_unchanged(self, value) ? kUnchanged : 0) |
                 (run_.memory_model.take_learned_all() ? kLearnsAll : 0);
  event.stack_hash = StackHash::any;
  event.thread = self.index;
  if (operation.kind == EventKind::spawn || operation.kind == EventKind::join)
    event.peer = static_cast<ThreadIndex>(value);
  if (event.visibility != Visibility::quiet && listener_->wants_stacks()) {
    const CallStackTable::Found found =
        recorder != nullptr ? recorder->call_stacks().locate(self.caller, self.stack)
                            : resolver_.locate(self);
    event.stack_hash = found.stack_hash;
    // libstdc++ counts the users of some blocks itself, such as the message of an exception.
    event.is_foreign = found.is_foreign || self.has_met_unseen_code || has_unseen_library() ||
                       modules_.share_fiber_library() ||
                       (operation.kind == EventKind::free &&
                        modules_.in_system_library(self.caller.return_address()));
    if (recorder != nullptr) {
      event.call_stack = found.index;
      event.event_index = recorder->events();
    }
  }
  return listener_->on_event(event);
}

bool AnalysisFeed::has_unseen_library() {
  if (!std::exchange(run_.has_loaded_code, false)) return run_.has_unseen_library;
  const InterpositionOff interposition_off;
  modules_.refresh();
  return run_.has_unseen_library = modules_.has_opened_foreign();
}

void AnalysisFeed::pass_on_implied(const Thread& self, EventKind kind, const void* object) {
  AnalysisEvent event{{.address = reinterpret_cast<std::uintptr_t>(object), .kind = kind}};
  event.flags = run_.memory_model.take_learned_all() ? kLearnsAll : 0;
  event.visibility = Visibility::implied;
  event.thread = self.index;
  listener_->on_event(event);
}

void AnalysisFeed::order_memory(const Thread& self, EventKind kind, const void* object) {
  if (kind != EventKind::release && kind != EventKind::unlock)
    return run_.memory_model.learn_all(self.index);
  run_.memory_model.release(self.index, reinterpret_cast<std::uintptr_t>(object));
}

void AnalysisFeed::note_reused_context(std::uint32_t context) {
  for (const AddressRange memory :
       {ThreadContextPool::room_for_stack(context), contexts_.storage_of(context)})
    note_fresh_memory(reinterpret_cast<const void*>(memory.low), memory.high - memory.low);
}

void AnalysisFeed::pass_on_allocation(const Thread& self, std::uintptr_t block, std::size_t size,
                                      Caller caller) {
  listener_->on_fresh_memory(block, size);
  listener_->on_allocation(block, size);
  if (!listener_->wants_origins()) return;
  listener_->on_origin({Origin::Kind::heap, block, block + size,
                        static_cast<std::uint64_t>(resolver_.stack_hash_of(caller, self.stack))});
}

void AnalysisFeed::note_start(const Thread& thread) {
  if (listener_ == nullptr || !listener_->wants_origins()) return;
  const Stack stack{ThreadContextPool::room_for_stack(thread.context).low, thread.stack.high};
  std::uint64_t name = 0;
  for (const Stack memory : {stack, contexts_.storage_of(thread.context)}) {
    listener_->on_origin({Origin::Kind::local, memory.low, memory.high, name++, thread.index});
  }
  if (thread.index != kMainThread) return;
  for (const Module& module : modules_.all()) {
    const bool is_executable = &module == modules_.all().data();  // whose file may have any name
    listener_->on_origin({Origin::Kind::global, module.begin, module.end,
                          is_executable ? 0 : hash_text(file_name(module.path))});
  }
}

}  // namespace stressmin
