#include "monitor/pipelines/analysis_feed.hpp"

#include "trace/names.hpp"

namespace stressmin {

const Failure* AnalysisFeed::pass_on(const Thread& self, std::uint64_t value, std::uint8_t flags,
                                     Narrator* narrator) {
  const Operation& operation = self.operation;
  // An access before the first spawn comes before all that other threads will do.
  if (run_.count() == 1 && operation.size != 0) return nullptr;

  Action action{operation, flags,
                self.scopes.hide_from(kDetectors) ? Visibility::quiet : self.visibility};
  action.site = Site::any;
  action.thread = self.index;
  if (operation.kind == EventKind::spawn || operation.kind == EventKind::join)
    action.peer = static_cast<ThreadIndex>(value);
  if (action.visibility != Visibility::quiet && watcher_->wants_stacks()) {
    const Places::Found found = narrator != nullptr
                                    ? narrator->places().locate(self.caller, self.stack)
                                    : spotter_.locate(self);
    action.site = found.site;
    // libstdc++ counts the users of some blocks itself, such as the message of an exception.
    action.is_foreign =
        found.is_foreign || (operation.kind == EventKind::free &&
                             modules_.in_system_library(self.caller.return_address()));
    if (narrator != nullptr) {
      action.place = found.index;
      action.event_index = narrator->events();
    }
  }
  return watcher_->on_action(action);
}

void AnalysisFeed::pass_on_implied(const Thread& self, EventKind kind, const void* object) {
  Action action{{.address = reinterpret_cast<std::uintptr_t>(object), .kind = kind}};
  action.visibility = Visibility::implied;
  action.thread = self.index;
  watcher_->on_action(action);
}

void AnalysisFeed::note_reused_slot(std::uint32_t slot) {
  if (watcher_ == nullptr) return;
  for (const AddressRange memory : {Slots::room_for_stack(slot), slots_.storage_of(slot)})
    watcher_->on_fresh_memory(memory.low, memory.high - memory.low);
}

void AnalysisFeed::pass_on_allocation(const Thread& self, std::uintptr_t block, std::size_t size,
                                      Caller caller) {
  watcher_->on_fresh_memory(block, size);
  if (!watcher_->wants_origins()) return;
  watcher_->on_origin({Origin::Kind::heap, block, block + size,
                       static_cast<std::uint64_t>(spotter_.site_of(caller, self.stack))});
}

void AnalysisFeed::note_start(const Thread& thread) {
  if (watcher_ == nullptr || !watcher_->wants_origins()) return;
  const Stack stack{Slots::room_for_stack(thread.slot).low, thread.stack.high};
  std::uint64_t name = 0;
  for (const Stack memory : {stack, slots_.storage_of(thread.slot)}) {
    watcher_->on_origin({Origin::Kind::local, memory.low, memory.high, name++, thread.index});
  }
  if (thread.index != kMainThread) return;
  for (const Module& module : modules_.all()) {
    const bool is_executable = &module == modules_.all().data();  // whose file may have any name
    watcher_->on_origin({Origin::Kind::global, module.begin, module.end,
                         is_executable ? 0 : hash_text(file_name(module.path))});
  }
}

}  // namespace stressmin
