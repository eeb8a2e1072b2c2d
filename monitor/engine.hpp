#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "monitor/clock.hpp"
#include "monitor/fairness.hpp"
#include "monitor/heap.hpp"
#include "monitor/loop_prover.hpp"
#include "monitor/narrator.hpp"
#include "monitor/ready_set.hpp"
#include "monitor/slots.hpp"
#include "monitor/spin_watch.hpp"
#include "monitor/spotter.hpp"
#include "monitor/vitals.hpp"
#include "monitor/wait_learner.hpp"
#include "trace/action.hpp"
#include "trace/executor.hpp"

namespace stressmin {

struct SpawnRequest {
  void* (*routine)(void*) = nullptr;
  void* argument = nullptr;
  std::size_t stack_size = 0;
  bool detached = false;
  ThreadKey team = ThreadKey::main;  // as in ThreadRecord
  std::uint32_t role = kNone;
};

/// Who looks on at a run. Each costs nothing when absent.
struct Audience {
  Observer* observer = nullptr;
  Watcher* watcher = nullptr;
  bool wants_signature = false;
  /// Is told where the threads are, if the time runs out in a run that has no observer.
  Observer* late_observer = nullptr;
};

/// Runs all the threads of a test as fibers on one thread of the operating system.
///
/// Every operation has the same three parts. The thread announces it with `step` or `await`, which
/// is a scheduling point. When that returns, the thread has been chosen and does the operation with
/// nobody in between. Then it gives the result to `emit`. So each decision of the scheduler makes
/// exactly one event, and the decisions that leave the default are all that a replay needs.
///
/// There is no scheduler fiber. The running thread asks the scheduler and resumes the chosen thread
/// directly, and staying on the same thread costs no switch. A thread waits in one of two ways: at
/// a Gate, where it is enabled whenever the gate is open, or asleep at an address, until another
/// thread wakes it. Nothing retries or polls, so a deadlock is seen in the step that completes it.
///
/// A run ends by resuming the home fiber from wherever the end was met, a signal handler included.
/// The other fibers are abandoned without unwinding, as threads are when a process exits.
class Engine final : public Threads {
 public:
  /// Called when no thread can run, to wake those that wait for descriptors. It may block for real,
  /// for at most `patience`.
  using IdleHandler = void (*)(std::chrono::nanoseconds patience);

  Engine(Vitals& vitals, Slots& slots) : vitals_(vitals), slots_(slots) {}

  /// Runs `main` as the main thread until the run ends. The outcome's run holds only the failure.
  Outcome run(const Plan& plan, Scheduler& scheduler, const Audience& audience,
              void* (*main)(void*));

  // Operations (engine.cpp)

  void step(Thread& self, EventKind kind, const void* object, Caller caller);

  /// A step that is no event while the thread is the only one alive.
  void step_unless_alone(Thread& self, EventKind kind, const void* object, Caller caller);

  /// A whole plain read or write, for the commonest case: nobody looks on, the scheduler has
  /// nothing to choose and nothing is amiss. Otherwise it returns false, and the general way must
  /// be taken.
  [[gnu::always_inline]] bool try_plain_access(Thread& self, EventKind kind, const void* address,
                                               std::size_t size, Caller caller) {
    if (has_audience_ || self.indivisible != 0 || is_near_overflow(self, caller) ||
        !heap_.is_usable(address, size))
      return false;
    if (self.quiet != 0) {
      if (silent_steps_ >= next_silent_review_) return false;
      ++silent_steps_;
    } else if (!SpinWatch::overlooks(self) || self.operation.kind == EventKind::yield) {
      return false;
    } else if (is_alone()) {
      if (silent_steps_ >= next_silent_review_) return false;
      ++silent_steps_;
      spin_.overlook(self);
    } else {
      if (totals_.events >= next_plain_stop_ || clock_.has_overdue()) return false;
      const std::optional<Spot> spot = spots_accesses_ ? spotter_.spot_nearby(caller) : Spot::none;
      if (!spot || !(scheduler_->passes_over({.kind = kind, .spot = *spot}) ||
                     scheduler_->take_granted_step()))
        return false;
      clock_.tick();
      count_event(caller.return_address() % kPageSize);
      spin_.overlook(self);
    }
    self.operation.kind = kind;
    vitals_.beat();
    return true;
  }

  /// A step that is enabled only while the gate is open. Returns false if the deadline came first.
  bool await(Thread& self, EventKind kind, const void* object, Caller caller, const Gate& gate,
             Instant deadline = kNever);

  /// A step that is enabled once `wake` has been called for the thread, or with no `queue`, once
  /// the deadline has come. Returns false if the deadline came first.
  bool sleep(Thread& self, EventKind kind, const void* object, Caller caller, const void* queue,
             Instant deadline = kNever);

  void emit(Thread& self, std::uint64_t value = 0, std::size_t size = 0, std::uint8_t flags = 0);

  /// `emit` for an operation that has touched `extent` bytes of memory.
  void emit_memory(Thread& self, std::uint64_t value, std::size_t extent,
                   MemoryOrder order = MemoryOrder::seq_cst, std::uint8_t flags = 0);

  /// `emit` for a plain read or write, which the test makes after the hook returns. A write that
  /// is `futile` changes nothing, and so races with nothing. Action::order explains `order`.
  void emit_access(Thread& self, std::size_t size, bool futile = false,
                   MemoryOrder order = MemoryOrder::relaxed);

  /// Tells the watcher of an ordering that is no step of its own.
  void imply(const Thread& self, EventKind kind, const void* object) {
    if (watcher_ != nullptr) [[unlikely]] {
      watch_implied(self, kind, object);
    }
  }

  void renew_memory(const void* address, std::size_t size) {
    if (watcher_ != nullptr) [[unlikely]] {
      watcher_->on_fresh_memory(reinterpret_cast<std::uintptr_t>(address), size);
    }
  }

  void note_allocation(const Thread& self, const void* block, std::size_t size, Caller caller) {
    if (watcher_ != nullptr) [[unlikely]] {
      watch_allocation(self, reinterpret_cast<std::uintptr_t>(block), size, caller);
    }
  }

  void note_start(const Thread& thread);

  void gate_changed(const Gate& gate) { ready_.gate_changed(gate); }
  [[nodiscard]] bool has_waiters(const void* queue) const { return ready_.find(queue) != nullptr; }
  [[nodiscard]] std::span<Thread* const> waiters(const void* queue) const;
  void wake(Thread& thread);
  std::size_t wake_all(const void* queue);

  /// Wakes the waiter that the scheduler chooses among those whose futex mask meets `mask`.
  /// Returns it, or kNone.
  ThreadIndex wake_one(const Thread& self, const void* queue, std::uint32_t mask = UINT32_MAX);

  /// Whether the step in progress wakes or fails spuriously, if the user allows it to.
  bool is_spurious(const Thread& self, bool Liberties::*liberty);

  /// The value of a pick that the scenario does not list. `seeded` is what its seed gives.
  std::uint32_t choose_pick(std::uint32_t seeded, std::uint32_t bound);

  /// Ends the run if the address is in the heap but not in a live block.
  void check_memory(const void* address, std::size_t size = 1) {
    if (!heap_.is_usable(address, size)) [[unlikely]] {
      report_bad_access(address, size);
    }
  }

  Instant read_clock(Thread& self, Caller caller);
  void let_pass(std::chrono::nanoseconds duration) { clock_.advance(duration); }

  // Threads (engine_threads.cpp)

  pthread_t spawn(Thread& self, const SpawnRequest& request, Caller caller);

  /// The thread that a handle stands for, until it is joined or has finished detached. A removed
  /// thread has always finished.
  [[nodiscard]] Thread* find(pthread_t handle) const;

  /// The thread whose stack or thread-locals hold the address, or null.
  [[nodiscard]] Thread* owner_of(std::uintptr_t address) const;

  /// Returns false if the deadline came first.
  bool join(Thread& self, pthread_t handle, Caller caller, Instant deadline = kNever);
  void detach(pthread_t handle);
  [[noreturn]] void finish(Thread& self);

  // Endings (engine_endings.cpp)

  /// The process is about to end, and until it has, other threads may still run.
  void step_to_exit(Thread& self);

  [[noreturn]] void pass();

  /// Without a place of its own, the failure is placed at the running thread's stack.
  [[noreturn, gnu::noinline]] void fail(Failure failure);
  [[noreturn, gnu::noinline]] void misuse(const char* message);

  /// While this is on, calls that block for ever are common, and a hang is presumed far sooner.
  void expect_blocking(bool expects);

  /// Ends the run if `fail` has been called already and was itself interrupted.
  void keep_first_failure();
  [[noreturn, gnu::noinline]] void give_up(Ending ending, std::string problem);

  /// Ends the run because the time is up, with the place of each thread.
  [[noreturn, gnu::noinline]] void stop();

  // The state of the run

  [[nodiscard]] bool is_running() const { return current_ != nullptr; }
  [[nodiscard]] Thread& current() const { return *current_; }
  [[nodiscard]] bool is_alone() const { return live_.size() == 1; }
  [[nodiscard]] const Plan& plan() const { return *plan_; }
  [[nodiscard]] const Clock& clock() const { return clock_; }
  [[nodiscard]] Vitals& vitals() const { return vitals_; }
  Narrator* narrator() { return narrator_ ? &*narrator_ : nullptr; }
  [[nodiscard]] Watcher* watcher() const { return watcher_; }
  [[nodiscard]] bool has_overruled_scheduler() const { return fairness_.has_intervened(); }
  LoadedModules& modules() { return modules_; }
  Spotter& spotter() { return spotter_; }
  Heap& heap() { return heap_; }
  UnseenMemory& unseen_memory() { return unseen_memory_; }
  SpinWatch& spin_watch() { return spin_; }
  void set_idle_handler(IdleHandler handler) { on_idle_ = handler; }

  [[nodiscard]] std::uint32_t count() const override { return thread_count_; }
  [[nodiscard]] bool enabled(ThreadIndex thread) const override;
  [[nodiscard]] bool finished(ThreadIndex thread) const override;
  [[nodiscard]] const Operation& pending(ThreadIndex thread) const override;
  [[nodiscard]] ThreadIndex running() const override { return current_->index; }
  [[nodiscard]] std::uint64_t steps_of(ThreadIndex thread) const override;
  [[nodiscard]] std::uint64_t steps() const override { return totals_.events; }
  [[nodiscard]] bool spinning(ThreadIndex thread) const override;
  [[nodiscard]] ThreadIndex blocker(ThreadIndex thread) const override;
  [[nodiscard]] ThreadIndex other(std::uint64_t bits) const override;
  [[nodiscard]] ThreadIndex next_in_line() const override;
  [[nodiscard]] std::span<ThreadIndex> all_enabled() const override;
  [[nodiscard]] std::uint64_t openings() const override { return ready_.openings(); }
  [[nodiscard]] bool has_deadline(ThreadIndex thread) const override;
  [[nodiscard]] std::chrono::nanoseconds time_left(ThreadIndex thread) const override;
  [[nodiscard]] ThreadIndex next_deadline() const override;

 private:
  /// An overflow is seen at a hook, well above the guard, because how much stack the runtime itself
  /// needs depends on the scheduler and must not move the failure.
  static bool is_near_overflow(const Thread& self, Caller caller) {
    return caller.slot() - self.stack.low < 64 * 1024;
  }

  void begin(Thread& self, EventKind kind, const void* object, Caller caller);
  [[gnu::noinline]] bool stays_quiet(Thread& self, EventKind kind, const void* object);
  void pass_silently(Thread& self);
  void announce(Thread& self);
  void settle(Thread& self, std::uint64_t value, std::size_t size, std::uint8_t flags);
  void decide(Thread& self, const Gate* gate, Instant deadline);
  [[gnu::noinline]] void consult(Thread& self, const Gate* gate, Instant deadline);
  [[gnu::noinline]] void decide_while_blocked(Thread& self);
  ThreadIndex choose(Thread& self, const Point& point, Thread* due);
  [[gnu::noinline]] void expire_deadlines();
  [[gnu::noinline]] void hand_over(Thread& self, ThreadIndex choice, std::uint8_t flags);
  void open_event(Thread& thread, std::uint8_t flags);
  void count_event(std::uint64_t mark) {
    ++totals_.events;
    totals_.digest = totals_.digest * kGoldenRatio + mark;
  }

  // engine_loops.cpp
  /// What is known of the running thread's loop at a scheduling point.
  struct Standing {
    Thread* due = nullptr;  // the thread that has to take the next step
    bool waits = false;
    bool is_fact = false;  // that it waits, so that leaving it is no preemption
  };
  [[gnu::noinline]] Standing examine_loops(Thread& self);
  [[gnu::noinline]] void examine_step(Thread& self, std::uint64_t value, std::size_t size,
                                      std::uint8_t flags);
  [[gnu::noinline]] void reach_stop(Thread& self);
  [[gnu::noinline]] void review_silence(Thread& self);
  void review(Thread& self);
  void try_proof_if_due(Thread& self);
  void plan_next_stop();
  void adopt(Scheduler& scheduler);

  // engine_recording.cpp
  [[gnu::noinline]] void narrate_pending(Thread& self);
  [[gnu::noinline]] void narrate_opening(Thread& thread, std::uint8_t flags);
  [[gnu::noinline]] void narrate_switch(Thread& self, Thread& next, bool is_interruption);
  [[gnu::noinline]] void narrate_resuming(Thread& self);
  [[gnu::noinline]] void record_choice(const Thread& self, Choice::Kind kind, std::uint64_t value);
  [[gnu::noinline]] void record_decision(Thread& self, const Point& point, ThreadIndex choice);
  [[gnu::noinline]] void record_imposition(Thread& self, const Point& point, const Thread& due);
  void follow_windows(Thread& self);
  void locate_all_threads();
  void update_audience();

  // engine_watching.cpp
  [[gnu::noinline]] void watch(Thread& self, std::uint64_t value, std::size_t extent,
                               MemoryOrder order, std::uint8_t flags);
  void watch_implied(const Thread& self, EventKind kind, const void* object);
  void watch_allocation(const Thread& self, std::uintptr_t block, std::size_t size, Caller caller);
  std::uint64_t signature_of(const Failure& failure);

  Thread& add_thread(const ThreadRecord& record, std::uint32_t slot, const SpawnRequest& request);
  Thread& take_storage();
  std::uint32_t take_slot();
  void free_slot(std::uint32_t slot);

  [[noreturn, gnu::noinline]] void report_bad_access(const void* address, std::size_t size);
  Failure describe_hang(FailureKind kind);
  [[noreturn]] void report_hang(FailureKind kind, bool is_presumed = false);
  [[gnu::noinline]] void count_idle_jump();
  [[noreturn, gnu::noinline]] void report_stack_overflow();
  [[noreturn]] void end(Ending ending);

  Vitals& vitals_;
  Slots& slots_;
  LoadedModules modules_;
  Spotter spotter_{modules_};
  Fiber home_ = Fiber::home();
  IdleHandler on_idle_ = nullptr;

  const Plan* plan_ = nullptr;
  Scheduler* scheduler_ = nullptr;
  std::unique_ptr<Scheduler> sequel_;
  Observer* late_observer_ = nullptr;
  std::optional<Narrator> narrator_;
  Watcher* watcher_ = nullptr;
  bool narrates_ = false;      // the narrator is on
  bool has_audience_ = false;  // that, or a watcher
  bool wants_signature_ = false;
  bool spots_accesses_ = false;
  bool spots_everything_ = false;
  Outcome outcome_;

  std::vector<std::unique_ptr<Thread>> storage_;  // kept from run to run
  std::size_t stored_ = 0;                        // how many of those this run has used
  std::vector<Thread*> retired_;                  // finished, and joined or detached
  std::vector<Thread*> threads_;  // by index; a retired one may have become `removed_thread_`
  std::uint32_t thread_count_ = 0;
  std::vector<Thread*> live_;
  std::vector<Thread*> occupants_;  // by slot
  std::vector<std::uint32_t> free_slots_;
  Thread removed_thread_;

  Thread* current_ = nullptr;
  bool current_can_continue_ = false;
  Heap heap_;
  UnseenMemory unseen_memory_{modules_, heap_, slots_};
  ReadySet ready_;
  Clock clock_;
  SpinWatch spin_;
  LoopProver prover_{spotter_, unseen_memory_, ready_};
  WaitLearner learner_{spotter_};
  Fairness fairness_{spotter_};
  Totals totals_;
  std::uint64_t silent_steps_ = 0;  // those that are no events
  std::uint64_t next_review_ = 0;
  std::uint64_t next_silent_review_ = 0;
  std::uint64_t next_proof_ = 0;  // by all steps, silent or not
  std::uint64_t next_stop_ = 0;   // the event at which the general way must be taken
  std::uint64_t next_plain_stop_ = 0;
  bool has_asked_for_sequel_ = false;
  bool is_locating_ = false;  // threads are resumed only to say where they are
  bool expects_blocking_ = false;
  std::uint64_t idle_jumps_ = 0;
  std::uint64_t calls_at_last_jump_ = 0;
  std::vector<Thread*> candidates_;  // of a notify
  std::vector<ThreadIndex> choices_;
  mutable std::vector<ThreadIndex> enabled_;  // with room for every thread
};

/// The engine of this process. Null unless a driver controls the process.
inline constinit Engine* engine = nullptr;

}  // namespace stressmin
