// What the engine tells a search about a run that is not recorded.

#include <algorithm>

#include "monitor/engine.hpp"

namespace stressmin {

void Engine::watch(Thread& self, std::uint64_t value, std::size_t extent, MemoryOrder order,
                   std::uint8_t flags) {
  if (thread_count_ == 1 && extent != 0) return;  // it comes before all that other threads will do
  const Operation& operation = self.operation;
  const bool has_peer = operation.kind == EventKind::spawn || operation.kind == EventKind::join;
  Action action{.address = operation.address,
                .size = static_cast<std::uint32_t>(std::min<std::size_t>(extent, UINT32_MAX)),
                .thread = self.index,
                .peer = has_peer ? static_cast<ThreadIndex>(value) : kNone,
                .call = operation.call,
                .spot = operation.spot,
                .kind = operation.kind,
                .order = order,
                .flags = flags};
  if (self.unchecked != 0 || (self.silent && self.quiet != 0)) {
    action.standing = Action::Standing::quiet;
  } else if (self.silent) {
    action.standing = Action::Standing::alone;
  }
  if (action.standing != Action::Standing::quiet && watcher_->wants_stacks()) {
    const Places::Found place =
        narrator_ ? narrator_->places().locate(self.caller, self.stack) : spotter_.locate(self);
    action.site = place.site;
    // libstdc++ counts the users of some blocks itself, such as the message of an exception.
    action.is_foreign =
        place.is_foreign || (operation.kind == EventKind::free &&
                             modules_.in_system_library(self.caller.return_address()));
    if (narrator_) {
      action.place = place.index;
      action.event = narrator_->events();
    }
  }
  if (const Failure* failure = watcher_->on_action(action)) fail(*failure);
}

void Engine::watch_implied(const Thread& self, EventKind kind, const void* object) {
  watcher_->on_action({.address = reinterpret_cast<std::uintptr_t>(object),
                       .thread = self.index,
                       .kind = kind,
                       .standing = Action::Standing::implied});
}

void Engine::watch_allocation(const Thread& self, std::uintptr_t block, std::size_t size,
                              Caller caller) {
  watcher_->on_fresh_memory(block, size);
  if (!watcher_->wants_origins()) return;
  watcher_->on_origin({Origin::Kind::heap, block, block + size,
                       static_cast<std::uint64_t>(spotter_.site_of(caller, self.stack))});
}

void Engine::note_start(const Thread& thread) {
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

std::uint64_t Engine::signature_of(const Failure& failure) {
  std::uint64_t hash = mix(hash_text(failure.variety), static_cast<std::uint64_t>(failure.kind));
  if (failure.waiters.empty()) {
    return mix(hash, failure.location.empty() ? static_cast<std::uint64_t>(spotter_.capture())
                                              : hash_text(failure.location));
  }
  std::vector<const Waiter*> stuck = wait_cycle(failure);
  if (stuck.empty()) {
    for (const Waiter& waiter : failure.waiters) stuck.push_back(&waiter);
  }
  std::vector<Spot> spots;
  spots.reserve(stuck.size());
  for (const Waiter* waiter : stuck) spots.push_back(pending(waiter->thread).spot);
  std::ranges::sort(spots);
  spots.erase(std::unique(spots.begin(), spots.end()), spots.end());
  for (const Spot spot : spots) hash = mix(hash, static_cast<std::uint64_t>(spot));
  return hash;
}

}  // namespace stressmin
