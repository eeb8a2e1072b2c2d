#include "monitor/engine/pipelines/analysis_feed.hpp"

#include "monitor/engine/unseen_work.hpp"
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
                       run_.may_have_aliases() ||
                       (operation.kind == EventKind::free &&
                        modules_.in_system_library(self.caller.return_address()));
    if (recorder != nullptr) {
      event.call_stack = found.index;
      event.event_index = recorder->events();
    }
  }
  if (run_.plan->trusts_processor || !run_.plan->strengthenings.empty()) [[unlikely]] {
    strengthen(self, event, value);
  }
  return listener_->on_event(event);
}

/// Gives the detectors the orders that the plan has in place of the program's.
void AnalysisFeed::strengthen(const Thread& self, AnalysisEvent& event, std::uint64_t value) {
  const Plan& plan = *run_.plan;
  if (plan.trusts_processor && unseen_work.take(kBarrierForDetector))
    pass_on_implied(self, EventKind::fence, nullptr, MemoryOrder::acq_rel);
  if (!is_atomic_access(event.kind) && event.kind != EventKind::fence) return;
  if (plan.trusts_processor && event.kind != EventKind::atomic_store &&
      event.size >= sizeof value &&
      (is_pointer(value) || is_pointer(self.overwritten(sizeof value)) ||
       event.size > sizeof value))
    event.order = combined(event.order, MemoryOrder::acquire);
  for (const Strengthening& stronger : plan.strengthenings) {
    if (stronger.place != event.stack_hash && stronger.place != StackHash::any) continue;
    const bool has_failed = (event.flags & kFailed) != 0;
    event.order = combined(event.order, has_failed ? stronger.failure_order : stronger.order);
    if (stronger.fence_before != MemoryOrder::relaxed)
      pass_on_implied(self, EventKind::fence, nullptr, stronger.fence_before);
  }
}

void AnalysisFeed::note_result_stored(const Thread& self, const void* address, std::uint32_t size,
                                      Caller caller, EventRecorder* recorder) {
  if (!hears_accesses() || run_.has_joined_all() || !run_.plan->schedule.is_exhaustive()) return;
  AnalysisEvent event{{.address = reinterpret_cast<std::uintptr_t>(address),
                       .size = size,
                       .kind = EventKind::write,
                       .order = MemoryOrder::relaxed}};
  event.visibility = Visibility::implied;
  event.thread = self.index;
  if (recorder != nullptr) {
    const CallStackTable::Found found = recorder->call_stacks().locate(caller, self.stack);
    event.stack_hash = found.stack_hash;
    event.call_stack = found.index;
    event.event_index = recorder->events();
  } else if (listener_->wants_stacks()) {
    event.stack_hash = resolver_.stack_hash_of(caller, self.stack);
  }
  listener_->on_event(event);
}

bool AnalysisFeed::is_pointer(std::uint64_t word) const {
  constexpr std::uint64_t kAddressBits = 0x0000'ffff'ffff'fffc;
  const std::uintptr_t address = word & kAddressBits;
  return Heap::owns(reinterpret_cast<const void*>(address)) || modules_.have(address) ||
         run_.threads.owner_of_stack(address) != nullptr;
}

bool AnalysisFeed::has_unseen_library() {
  if (!std::exchange(run_.has_loaded_code, false)) return run_.has_unseen_library;
  const InterpositionOff interposition_off;
  modules_.refresh();
  return run_.has_unseen_library = modules_.has_opened_foreign();
}

void AnalysisFeed::pass_on_implied(const Thread& self, EventKind kind, const void* object,
                                   MemoryOrder order) {
  AnalysisEvent event{
      {.address = reinterpret_cast<std::uintptr_t>(object), .kind = kind, .order = order}};
  event.flags = run_.memory_model.take_learned_all() ? kLearnsAll : 0;
  event.visibility = Visibility::implied;
  event.thread = self.index;
  listener_->on_event(event);
}

void AnalysisFeed::order_memory(const Thread& self, EventKind kind, const void* object) {
  const auto address = reinterpret_cast<std::uintptr_t>(object);
  if (kind == EventKind::release || kind == EventKind::unlock)
    return run_.memory_model.release(self.index, address);
  run_.memory_model.acquire(self.index, address);
  run_.memory_model.assume_all(self.index);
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
