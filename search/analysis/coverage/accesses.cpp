// The metrics whose tasks are made of accesses to memory.

#include <algorithm>

#include "search/analysis/coverage/metrics.hpp"

namespace stressmin {

std::uint64_t name_of_set(std::span<Name> members) {
  std::ranges::sort(members);
  std::uint64_t name = 0;
  for (const Name member : std::span(members.begin(), std::unique(members.begin(), members.end())))
    name = mix(name, member);
  return name;
}

void measure_concur_pairs(const FinishedRun& run, const TaskSink& add) {
  const IndexedEvent* last = nullptr;
  for (const IndexedEvent& event : run.events()) {
    const bool counts =
        accesses_memory(event.kind) ? run.is_access(event) : is_synchronization(event.kind);
    if (!counts || event.stack_hash == StackHash::any) continue;
    if (last != nullptr)
      add({{stack_hash_of(*last), stack_hash_of(event), last->thread != event.thread ? 1U : 0U}});
    last = &event;
  }
}

void measure_du_pairs(const FinishedRun& run, const TaskSink& add) {
  PerObject<const IndexedEvent*> definitions;
  for (const IndexedEvent& event : run.events()) {
    if (!run.is_access(event)) continue;
    const IndexedEvent*& definition = definitions[event.object];
    const bool uses = event.only_reads() || event.kind == EventKind::atomic_update;
    if (uses && definition != nullptr && definition->thread != event.thread) {
      add({{run.object_of(event), stack_hash_of(*definition), stack_hash_of(event)},
           {run.thread_of(*definition), run.thread_of(event)}});
    }
    if (!event.only_reads()) definition = &event;
  }
}

void measure_avio(const FinishedRun& run, const TaskSink& add) {
  PerObject<const IndexedEvent*> latest;
  NumberMap own_latest;
  for (const IndexedEvent& event : run.events()) {
    if (!run.is_access(event)) continue;
    const Time own = std::exchange(own_latest[pair_key(event.object, event.thread)], event.time);
    const IndexedEvent* remote = std::exchange(latest[event.object], &event);
    if (own == 0 || remote->thread == event.thread) continue;
    add({{stack_hash_of(run.log()[own]), stack_hash_of(event), stack_hash_of(*remote),
          run.object_of(event)},
         {run.thread_of(event), run.thread_of(*remote)}});
  }
}

namespace {

/// The states include the second exclusive state of von Praun and Gross, for a variable that is
/// handed over once.
struct EraserVariable {
  void access(const IndexedEvent& event, std::span<const IndexedEvent* const> held) {
    using enum EraserState;
    if (state <= exclusive_again) {
      if (state != virgin && event.thread == owner) return;
      owner = event.thread;
      state = static_cast<EraserState>(static_cast<int>(state) + 1);
      if (state != shared) return;
      lockset.assign(held.begin(), held.end());
    }
    std::erase_if(lockset, [&](const IndexedEvent* lock) {
      return std::ranges::count(held, lock->object, &IndexedEvent::object) == 0;
    });
    if (state == shared && !event.only_reads()) state = modified;
    if (state == modified && lockset.empty()) state = race;
  }

  EraserState state = EraserState::virgin;
  ThreadIndex owner = kNone;
  std::vector<const IndexedEvent*> lockset;
};

}  // namespace

void measure_eraser(const FinishedRun& run, const TaskSink& add) {
  HeldLocks locks(run);
  PerObject<EraserVariable> variables;
  std::vector<Name> names;
  for (const IndexedEvent& event : run.events()) {
    locks.follow(event);
    if (!is_plain_access(event.kind) || !run.is_access(event)) continue;
    EraserVariable& variable = variables[event.object];
    names.clear();
    for (const IndexedEvent* lock : variable.lockset) names.push_back(run.object_of(*lock));
    add({{stack_hash_of(event), run.object_of(event), static_cast<std::uint64_t>(variable.state),
          name_of_set(names)},
         {run.thread_of(event)}});
    variable.access(event, locks.of(event.thread));
  }
}

}  // namespace stressmin
