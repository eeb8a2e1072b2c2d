#pragma once

#include <vector>

#include "monitor/loops/loop_monitor.hpp"
#include "monitor/memory/heap.hpp"
#include "monitor/run_local.hpp"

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
        loops(threads, ready, clock, memory_hasher, resolver) {}

  /// Forgets the last run. Containers keep their memory, so that a run allocates nothing.
  void begin(const Plan& next);

  /// Forgets all threads but the running one, and all counts. Memory and time stay as they are.
  void keep_only(Thread& self, const Plan& next);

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
  [[nodiscard]] ThreadIndex running() const override { return current->index; }
  [[nodiscard]] std::uint64_t steps_of(ThreadIndex thread) const override;
  [[nodiscard]] std::uint64_t steps() const override { return totals.events; }
  [[nodiscard]] bool spinning(ThreadIndex thread) const override;
  [[nodiscard]] ThreadIndex blocker(ThreadIndex thread) const override;
  [[nodiscard]] ThreadIndex other(std::uint64_t bits) const override;
  [[nodiscard]] ThreadIndex next_in_line() const override;
  [[nodiscard]] std::span<ThreadIndex> all_enabled() const override;
  [[nodiscard]] std::uint64_t openings() const override { return ready.openings(); }
  [[nodiscard]] bool has_deadline(ThreadIndex thread) const override;
  [[nodiscard]] std::chrono::nanoseconds time_left(ThreadIndex thread) const override;
  [[nodiscard]] ThreadIndex next_deadline() const override;

  const Plan* plan = nullptr;
  Thread* current = nullptr;  // null between runs
  bool current_can_continue = false;
  bool calls_overlapped = false;
  bool has_loaded_code = false;     // since the analyses last looked
  bool has_unseen_library = false;  // from dlopen
  bool switches_stacks =
      false;  // The test has fibers of its own, whose stacks may lie in its frames.
  Totals totals;
  std::uint64_t silent_steps = 0;  // those that are no events
  std::vector<AddressRange> shared_mappings;

  ThreadTable threads;
  Heap heap;
  MemoryHasher memory_hasher;
  ReadySet ready;
  Clock clock;
  LoopMonitor loops;

 private:
  mutable std::vector<ThreadIndex> enabled_;  // what `all_enabled` has returned
};

}  // namespace stressmin
