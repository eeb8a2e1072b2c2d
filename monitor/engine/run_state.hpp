#pragma once

#include <vector>

#include "monitor/engine/due.hpp"
#include "monitor/engine/loops/fairness.hpp"
#include "monitor/engine/memory/heap.hpp"
#include "monitor/engine/process_model.hpp"
#include "monitor/engine/run_local.hpp"
#include "monitor/engine/stall_meter.hpp"
#include "monitor/weak/model.hpp"
#include "replay/dispatch/dispatcher.hpp"
#include "replay/outcome/gaps.hpp"

namespace stressmin {

/// Owns all that lasts for one run: the threads, the heap, the clock and what is known of loops.
/// Other modules keep their own share of it in RunLocals, which `begin` clears with the rest.
///
/// The engine changes this state. A scheduler sees it through the Threads interface.
class RunState final : public Threads {
 public:
  RunState(ThreadContextPool& contexts, WorkerStatus& status, const LoadedModules& modules,
           LocationResolver& resolver)
      : threads(contexts, status),
        memory_hasher(modules, heap, contexts),
        loops(threads, ready, clock, heap, memory_hasher, resolver) {}

  /// The state of a run in its set-up.
  struct Saved {
    Thread main;
    Clock clock;
    Totals totals;
    std::uint64_t silent_steps;
    bool switches_stacks;
    Due due;
    ProcessModel* process_model;
  };

  /// Undoes what the last run has done to the process and to the end of the heap.
  void rewind();

  /// These two start a run after `rewind`: at the beginning, or where another has been saved.
  /// Containers keep their memory, so that a run allocates nothing.
  void begin(const Plan& next);
  void restore(const Saved& saved, const Plan& next);
  Saved save();

  /// Forgets all that is known of loops, while only this thread is alive.
  void forget_loops(Thread& self);

  /// Forgets all threads but the running one, and all counts. Memory and time stay as they are.
  void keep_only(Thread& self, const Plan& next);

  /// Ends the countdown, and books the steps that were taken under it. Until then the time and the
  /// counts of steps are behind.
  [[gnu::always_inline]] void settle() {
    if (countdown.given_steps == 0) return;
    const std::uint32_t steps =
        std::exchange(countdown.given_steps, 0) - std::exchange(countdown.steps, 0);
    if (!countdown.is_quiet) current->loop.steps_to_look -= steps;
    if (!countdown.are_events) return static_cast<void>(silent_steps += steps);
    totals.events += steps;
    clock.tick(steps);
    dispatcher.spend(countdown.given_choices - countdown.choices);
  }

  /// Lets a waiting thread go on without what it has waited for.
  void end_wait(Thread& thread, WaitResult result);
  /// Ends the waits whose deadline has come.
  [[gnu::noinline]] void expire_deadlines();

  /// Returns whether the invariants hold. This takes a pass over the live threads.
  [[nodiscard]] bool is_consistent() const;

  /// Returns whether the test has mapped the address such that other processes can share it.
  [[nodiscard]] bool is_shared_memory(const void* address) const {
    return std::ranges::any_of(shared_mappings, [&](AddressRange mapping) {
      return mapping.contains(reinterpret_cast<std::uintptr_t>(address));
    });
  }

  [[nodiscard]] bool has_joined_all() const { return joins + 1 == count(); }

  /// Returns whether two addresses may be the same memory.
  [[nodiscard]] bool may_have_aliases() const { return shared_mappings.size() > 1; }

  /// Counts the silent steps too.
  [[nodiscard]] std::uint64_t all_steps() const { return totals.events + silent_steps; }

  [[nodiscard]] std::uint32_t count() const override { return threads.count(); }
  [[nodiscard]] bool enabled(ThreadIndex thread) const override;
  [[nodiscard]] bool finished(ThreadIndex thread) const override {
    return threads[thread].finished();
  }
  [[nodiscard]] const Operation& pending(ThreadIndex thread) const override {
    return threads[thread].operation;
  }
  [[nodiscard]] ThreadKey key_of(ThreadIndex thread) const override { return threads[thread].key; }
  [[nodiscard]] ThreadIndex running() const override { return current->index; }
  [[nodiscard]] std::uint64_t steps_of(ThreadIndex thread) const override;
  [[nodiscard]] std::uint64_t steps() const override { return totals.events; }
  [[nodiscard]] bool spinning(ThreadIndex thread) const override {
    return threads[thread].loop.spins();
  }
  [[nodiscard]] bool waits(ThreadIndex thread) const override {
    return threads[thread].loop.is_waiting;
  }
  [[nodiscard]] bool has_waiting() const override { return !loops.waiting.empty(); }
  [[nodiscard]] ThreadIndex blocker(ThreadIndex thread) const override;
  [[nodiscard]] ThreadIndex other(std::uint64_t bits) const override;
  [[nodiscard]] ThreadIndex next_in_line() const override;
  [[nodiscard]] std::span<ThreadIndex> all_enabled() const override;
  [[nodiscard]] std::uint64_t openings() const override {
    return ready.openings() + loops.waiting.openings();
  }
  [[nodiscard]] bool has_deadline(ThreadIndex thread) const override;
  [[nodiscard]] std::chrono::nanoseconds time_left(ThreadIndex thread) const override;
  [[nodiscard]] bool stall_outlasts(ThreadIndex sleeper) const override {
    return stalls.length_with(time_left(sleeper)) <= plan->scenario.stall;
  }
  [[nodiscard]] ThreadIndex next_deadline() const override;
  [[nodiscard]] ThreadIndex owner_of_stack(std::uint64_t address) const override;
  [[nodiscard]] std::uint64_t argument_of(ThreadIndex thread) const override {
    return reinterpret_cast<std::uintptr_t>(threads[thread].argument);
  }
  [[nodiscard]] bool take_library_call() const override;
  [[nodiscard]] std::uint64_t stack_pointer() const override;
  [[nodiscard]] std::uint64_t hash_of_state() const override;

  const Plan* plan = nullptr;
  Dispatcher dispatcher;
  ProcessModel* process_model = nullptr;  // null until the run needs one
  Due due;
  Thread* current = nullptr;  // null between runs
  bool current_can_continue = false;
  bool calls_overlapped = false;
  bool has_loaded_code = false;     // since the analyses last looked
  bool has_unseen_library = false;  // from dlopen
  bool switches_stacks =
      false;  // The test has fibers of its own, whose stacks may lie in its frames.
  Totals totals;
  std::uint64_t silent_steps = 0;  // those that are no events
  std::uint64_t events_of_set_up = 0;
  std::uint64_t steps_of_set_up = 0;  // with the silent ones
  std::uint64_t full_steps = 0;       // that were no leaves, since the set-up
  std::uint64_t system_calls = 0;     // that the kernel has had to serve, likewise
  std::uint32_t joins = 0;
  GapSet unseen_calls = 0;  // that were made while some thread was not joined
  std::vector<AddressRange> shared_mappings;
  /// In an exhaustive run, the accesses that threads have made to their own stacks with no step.
  std::vector<std::pair<ThreadIndex, AddressRange>> unscheduled_accesses;
  /// These tell what a run has left in memory from what earlier runs of the process have. The
  /// second is that of the set-up before the checkpoint.
  std::uint32_t generation = 0;
  std::uint32_t saved_generation = kNone;

  ThreadTable threads;
  Heap heap;
  MemoryHasher memory_hasher;
  ReadySet ready;
  Clock clock;
  StallMeter stalls;
  LoopMonitor loops;
  Fairness fairness{loops};
  weak::Model memory_model;
  Weakness weakness = Weakness::none;

 private:
  void clear(const Plan& next);
  void begin_loops();

  mutable std::vector<ThreadIndex> enabled_;  // what `all_enabled` has returned
};

}  // namespace stressmin
