#pragma once

#include <pthread.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "monitor/blocked_calls.hpp"
#include "monitor/memory/write_hints.hpp"
#include "monitor/pipelines/analysis_feed.hpp"
#include "monitor/pipelines/recording_pipeline.hpp"
#include "monitor/run_state.hpp"
#include "monitor/set_up.hpp"
#include "monitor/surroundings.hpp"
#include "schedule/executor.hpp"
#include "schedule/gaps.hpp"

namespace stressmin {

struct SpawnRequest {
  void* (*routine)(void*) = nullptr;
  void* argument = nullptr;
  std::size_t stack_size = 0;
  bool detached = false;
  ThreadKey team = ThreadKey::main;  // as in ThreadRecord
  std::uint32_t role = kNone;
  Stack own_stack;
  std::size_t guard_size = kPageSize;
  std::optional<Inherited> inherited;  // in place of the parent's
  bool is_helper = false;              // No reduction can remove it.
};

/// The size and the memory order of an operation on memory.
struct AccessMode {
  std::size_t size = 0;
  MemoryOrder order = MemoryOrder::seq_cst;
};

/// Those who are told of a run. Each costs nothing when it is absent.
struct Listeners {
  Observer* observer = nullptr;
  AnalysisListener* listener = nullptr;
  bool wants_signature = false;
  /// This one is told where the threads are, if the time runs out in a run that has no observer.
  Observer* late_observer = nullptr;

  /// Of the processes of a run, only the one that is searched publishes its totals.
  bool is_searched = true;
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
/// a WaitCondition, where it is enabled whenever the condition is open, or asleep at an address,
/// until another thread wakes it. Nothing retries or polls, so a deadlock is seen in the step that
/// completes it.
///
/// A run ends by resuming the home fiber from wherever the end was met, a signal handler included.
/// The other fibers are abandoned without unwinding, as threads are when a process exits.
///
/// The engine itself holds only the control flow. RunState has the data, and two pipelines take the
/// events to a recording and to the analyses.
class Engine {
 public:
  Engine(WorkerStatus& status, ThreadContextPool& contexts)
      : status_(status), contexts_(contexts) {}

  /// Runs `main` as the main thread until the run ends. The outcome lasts until the next run, and
  /// its run holds only the failure and the interruptions. If the set-up makes the offer with the
  /// number `pauses_at`, the run pauses there and has no outcome yet. Once there is a checkpoint,
  /// runs start from that, with the observer that it has had.
  Outcome* run(const Plan& plan, Scheduler& scheduler, const Listeners& listeners,
               void* (*main)(void*), std::uint64_t pauses_at = 0);

  /// Undoes what the last run has done to the process and to the end of the heap.
  void rewind() { run_.rewind(); }

  // The set-up and its checkpoint are in engine_set_up.cpp.

  /// Says that a later run could start here. The runtime's frames on the stack must own nothing,
  /// and no step may be in progress.
  [[gnu::always_inline]] void offer_checkpoint() {
    if (set_up_.is_repeatable) [[unlikely]] {
      consider_checkpoint();
    }
  }
  /// Says that no later run can start after this point.
  void forbid_checkpoints() { set_up_.is_repeatable = false; }
  /// Hands the run to its scheduler and its analyses, unless that has been done.
  [[gnu::always_inline]] void end_set_up() {
    if (is_in_set_up()) [[unlikely]] {
      leave_set_up();
    }
  }
  [[nodiscard]] bool is_in_set_up() const { return set_up_.next_scheduler != nullptr; }
  /// Returns the last place of the last run at which a checkpoint could have been made.
  [[nodiscard]] CheckpointOffer last_offer() const { return set_up_.last_offer; }
  /// Returns the last one that suits runs with another date too.
  [[nodiscard]] CheckpointOffer last_offer_for_any_date() const {
    return set_up_.inputs.before_date.value_or(set_up_.last_offer);
  }

  /// Saves the state of the run that has paused. Returns the memory that the caller has to put back
  /// before each run, apart from the globals.
  std::vector<AddressRange> make_checkpoint();

  /// Returns whether a run of this plan would come to the checkpoint too, if there is one.
  [[nodiscard]] bool can_run(const Plan& plan) const;

  // The operations are in engine.cpp.

  void step(Thread& self, EventKind kind, const void* object, Caller caller, AccessMode mode = {});

  /// Makes a step that is no event while the thread is the only one alive.
  void step_unless_alone(Thread& self, EventKind kind, const void* object, Caller caller,
                         AccessMode mode = {});

  /// Does all three parts of a plain read or write in the commonest case, where nobody listens, the
  /// scheduler has nothing to choose and nothing is amiss. Otherwise it returns false, and the
  /// caller has to take the general way.
  [[gnu::always_inline]] bool try_plain_access(Thread& self, EventKind kind, const void* address,
                                               std::size_t size, Caller caller) {
    if (has_listeners_ || self.scopes.hide_from(kEngine) || is_near_overflow(self, caller) ||
        !run_.heap.is_usable(address, size) || is_in_dead_frame(address))
      return false;
    if (self.scopes.hide_from(kScheduler)) {
      if (run_.silent_steps >= due_.silent_checkpoint) return false;
      ++run_.silent_steps;
    } else if (!SpinDetector::overlooks(self) || self.operation.kind == EventKind::yield) {
      return false;
    } else if (run_.threads.is_alone()) {
      if (run_.silent_steps >= due_.silent_checkpoint) return false;
      ++run_.silent_steps;
      run_.loops.spin.overlook(self);
    } else {
      if (run_.totals.events >= due_.plain_checkpoint || run_.clock.has_overdue()) return false;
      const std::optional<LocationId> location_id =
          locates_accesses_ ? resolver_.location_id_nearby(caller) : LocationId::none;
      if (!location_id ||
          !(scheduler_->skips_choice_for({.location_id = *location_id, .kind = kind}) ||
            scheduler_->take_granted_step()))
        return false;
      run_.clock.tick();
      count_event(caller.return_address() % kPageSize);
      run_.loops.spin.overlook(self);
    }
    if (kind == EventKind::write) write_hints.note(address);
    run_.threads.note_access(reinterpret_cast<std::uintptr_t>(address), self);
    self.operation.kind = kind;
    status_.beat();
    return true;
  }

  /// Makes a step that is enabled only while the condition is open.
  WaitResult await(Thread& self, EventKind kind, const void* object, Caller caller,
                   const WaitCondition& wait_condition, Instant deadline = kNever,
                   Interrupts ends_on = kNoInterrupt);

  /// Makes a step that is enabled once `wake` has been called for the thread, or with no `queue`,
  /// once the deadline has come.
  WaitResult sleep(Thread& self, EventKind kind, const void* object, Caller caller,
                   const void* queue, Instant deadline = kNever, Interrupts ends_on = kNoInterrupt);

  /// Corrects the operation in progress, where its size or its order depends on what it has found.
  static void amend(Thread& self, AccessMode mode) {
    if (!self.scopes.hide_from(kEngine)) set_mode(self.operation, mode);
  }

  /// Ends an operation. `size` says how many bytes of `value` have come from memory.
  void emit(Thread& self, std::uint64_t value = 0, std::size_t size = 0, std::uint8_t flags = 0);
  /// Ends an operation that was announced with its size.
  void emit_memory(Thread& self, std::uint64_t value, std::uint8_t flags = 0);
  /// Ends a plain read or write, which the test makes after the hook has returned. A write that
  /// `changes_nothing` races with nothing.
  void emit_access(Thread& self, bool changes_nothing = false);

  void condition_changed(const WaitCondition& wait_condition) {
    run_.ready.condition_changed(wait_condition);
  }
  [[nodiscard]] bool has_waiters(const void* queue) const {
    return run_.ready.find(queue) != nullptr;
  }
  [[nodiscard]] std::span<Thread* const> waiters(const void* queue) const;
  void wake(Thread& thread);
  std::size_t wake_all(const void* queue);
  /// Wakes the waiter that the scheduler chooses among those whose futex mask meets `mask`.
  /// Returns that waiter, or kNone.
  ThreadIndex wake_one(const Thread& self, const void* queue, std::uint32_t mask = UINT32_MAX);

  /// Returns the thread that the scheduler chooses for the step in progress. The default is first.
  Thread& choose_among(const Thread& self, std::span<Thread* const> threads);

  /// Returns whether the step in progress wakes or fails spuriously, if the user allows it to.
  bool is_spurious(const Thread& self, bool NondeterminismOptions::*option);
  /// Returns the value of a pick that the scenario does not list. `seeded` is what its seed gives.
  std::uint32_t choose_pick(std::uint32_t seeded, std::uint32_t bound);

  /// Ends the run if the address is in the heap but not in a live block, or in a frame that another
  /// thread has left.
  void check_memory(const void* address, std::size_t size = 1) {
    if (!run_.heap.is_usable(address, size)) [[unlikely]] {
      report_bad_access(address, size);
    }
    if (is_in_dead_frame(address)) [[unlikely]] {
      report_dead_frame();
    }
    run_.threads.note_access(reinterpret_cast<std::uintptr_t>(address), *run_.current);
  }

  Instant read_clock(Thread& self, Caller caller);
  void let_pass(std::chrono::nanoseconds duration) { run_.clock.advance(duration); }

  // Weak memory is in engine_weak_memory.cpp.

  /// Returns whether the atomic operation that the thread has been chosen for has to be made by
  /// the functions below. Otherwise it acts on real memory.
  [[gnu::always_inline]] bool models_atomic(const Thread& self, MemoryOrder order) {
    if (self.visibility == Visibility::alone || self.scopes.hide_from(kEngine)) return false;
    if (order != MemoryOrder::seq_cst && run_.weakness == Weakness::none)
      run_.weakness = Weakness::has_orders;
    return run_.memory_model.is_on() &&
           self.operation.address % std::max(self.operation.size, 1U) == 0;
  }

  /// Chooses the record that the access uses, and returns its value. The orders of `access` may be
  /// strengthened.
  [[gnu::noinline]] weak::Value begin_atomic(Thread& self, weak::Access& access);
  [[gnu::noinline]] void finish_load(const Thread& self, const weak::Access& access,
                                     MemoryOrder order);
  /// Returns whether the value is the newest, which real memory has to get.
  [[gnu::noinline]] bool finish_store(const Thread& self, const weak::Access& access,
                                      weak::Value value);
  [[gnu::noinline]] void make_fence(Thread& self, MemoryOrder order);

  // The operations on threads are in engine_threads.cpp.

  [[gnu::noinline]] pthread_t spawn(Thread& self, const SpawnRequest& request, Caller caller);
  WaitResult join(Thread& self, pthread_t handle, Caller caller, Instant deadline = kNever);
  void detach(pthread_t handle);

  /// A name that is too long is cut, as the kernel does it.
  void name_thread(Thread& thread, std::string_view name);
  /// The main thread's stack may grow to this size from now on.
  void raise_stack_limit(std::size_t size);
  [[noreturn]] void finish(Thread& self);

  /// In the child of a fork, goes on with the running thread alone, as if a run began here.
  void restart(const Plan& plan, Scheduler& scheduler, const Listeners& listeners);

  // Interrupts are in engine_interrupts.cpp.

  /// Makes the next step of a thread that is not running a `signal` or a `cancelled`. After the
  /// handlers it goes back to what it was doing, unless that was a wait which the interrupt ends.
  void interrupt(Thread& thread, EventKind kind, const void* object);

  // The ways to end a run are in engine_endings.cpp.

  /// The process is about to end, and until it has, other threads may still run.
  void step_to_exit(Thread& self);
  [[noreturn]] void pass();
  /// A failure without a call stack of its own gets that of the running thread.
  [[noreturn, gnu::noinline]] void fail(Failure failure);
  [[noreturn, gnu::noinline]] void misuse(Fault fault);
  /// A timer or another process ends this one. If none of its threads but `bystander` could have
  /// got on anyway, this ends the run with that hang, which says more.
  void fail_if_stuck(const Thread* bystander);

  /// Ends the run if `fail` has been called already and was itself interrupted.
  void keep_first_failure();
  /// These end a run that has neither passed nor failed.
  [[noreturn, gnu::noinline]] void give_up(Ending ending, std::string problem);
  [[noreturn, gnu::noinline]] void give_up(Ending ending, Diagnosis diagnosis);
  /// Ends the run because the time is up, and says where each thread is.
  [[noreturn, gnu::noinline]] void stop();

  [[nodiscard]] bool is_running() const { return run_.current != nullptr; }
  [[nodiscard]] Thread& current() const { return *run_.current; }
  /// What the test does from here on may depend on the plan, so no later run can start after this.
  /// The next three give parts of the plan that most runs have in common.
  const Plan& plan() {
    forbid_checkpoints();
    return *run_.plan;
  }
  std::uint32_t environment_seed() {
    set_up_.inputs.has_read_a_clock = true;
    return run_.plan->environment_seed;
  }
  std::uint32_t date() {
    if (!set_up_.inputs.before_date) set_up_.inputs.before_date = set_up_.last_offer;
    return run_.plan->scenario.date();
  }
  const Pick* listed_rand(const PickId& id) {
    set_up_.inputs.has_called_rand = true;
    const Pick* listed = run_.plan->scenario.pick_for(id);
    if (listed != nullptr) forbid_checkpoints();
    return listed;
  }
  /// Returns whether the run has read a clock or drawn a random number, other than a pick.
  [[nodiscard]] bool has_read_inputs() const {
    const SetUpInputs& inputs = set_up_.inputs;
    return inputs.has_read_a_clock || inputs.has_called_rand || inputs.before_date;
  }
  /// Returns whether code without hooks may hand work from one thread to another.
  bool has_unseen_code();
  /// Returns what the run that has ended leaves uncovered, apart from what its scheduler knows.
  GapSet gaps();
  [[nodiscard]] const ThreadTable& threads() const { return run_.threads; }
  [[nodiscard]] const Clock& clock() const { return run_.clock; }
  [[nodiscard]] WorkerStatus& status() const { return status_; }
  RunState& state() { return run_; }
  Heap& heap() { return run_.heap; }
  EventRecorder* recorder() { return recording_.recorder(); }
  AnalysisFeed& analysis() { return analysis_; }
  LoadedModules& modules() { return modules_; }
  LocationResolver& resolver() { return resolver_; }

  /// These two last until the end of the run.
  void set_surroundings(Surroundings& surroundings) { surroundings_ = &surroundings; }
  void expect_blocking(bool expects) { blocked_calls_.set(run_, expects); }

 private:
  /// The counts of steps at which the engine next has to leave its fast ways.
  struct Due {
    std::uint64_t review = 0;
    std::uint64_t silent_review = 0;
    std::uint64_t tail = kUnlimited;  // The thread that has joined all others has gone on for long.
    std::uint64_t silent_checkpoint = 0;  // for either of those two
    std::uint64_t checkpoint = 0;         // for a review, a cut or the edge of a window
    std::uint64_t plain_checkpoint =
        0;  // the same for `try_plain_access`, or 0 if that must not be used
    std::uint64_t cut = kUnlimited;    // Limits::events counts from the end of the set-up.
    std::uint64_t doubt = kUnlimited;  // These two are for Limits::endless, and count all steps.
    std::uint64_t endless = kUnlimited;
    std::optional<std::uint64_t> doubted_since;  // the event
    bool has_handed_on = false;
  };

  struct SetUp {
    Scheduler* next_scheduler = nullptr;  // null once the set-up is over
    AnalysisListener* next_listener = nullptr;
    bool is_repeatable = false;  // So far it would have gone the same way under other plans.
    SetUpInputs inputs;
    std::uint64_t offers = 0;
    std::uint64_t pauses_at = 0;
    CheckpointOffer last_offer;
  };

  struct Checkpoint {
    RunState::Saved state;
    SetUp set_up;
    std::size_t steps;  // that the SetUpScheduler has kept
    SetUpListener::Facts facts;
    Due due;
    Surroundings* surroundings;
    std::optional<EventRecorder> recorder;
    NondeterminismOptions nondeterminism;
    std::uint32_t environment_seed;
    std::uint32_t date;
  };

  /// An overflow is seen at a hook, well above the guard, because how much stack the runtime itself
  /// needs depends on the scheduler and must not move the failure.
  static bool is_near_overflow(const Thread& self, Caller caller) {
    return caller.slot() - self.stack.low < 64 * 1024;
  }

  [[nodiscard, gnu::always_inline]] bool is_in_dead_frame(const void* address) const {
    return run_.threads.is_below_stack_pointer(reinterpret_cast<std::uintptr_t>(address),
                                               *run_.current) &&
           !run_.switches_stacks;
  }

  static void set_mode(Operation& operation, AccessMode mode) {
    operation.size = static_cast<std::uint32_t>(mode.size < UINT32_MAX ? mode.size : UINT32_MAX);
    operation.order = mode.order;
  }

  // These are the stages of a step, in engine.cpp.
  void begin(Thread& self, EventKind kind, const void* object, Caller caller, AccessMode mode = {});
  [[gnu::noinline]] bool stays_quiet(Thread& self, EventKind kind, const void* object);
  void pass_silently(Thread& self);
  void announce(Thread& self);
  void decide(Thread& self, const WaitCondition* wait_condition, Instant deadline);
  [[gnu::noinline]] void consult(Thread& self, const WaitCondition* wait_condition,
                                 Instant deadline);
  [[gnu::noinline]] void decide_while_blocked(Thread& self);
  ThreadIndex choose_thread(Thread& self, const Point& point, Thread* due);
  [[gnu::noinline]] void hand_over(Thread& self, ThreadIndex choice, std::uint8_t flags);
  void open_event(Thread& thread, std::uint8_t flags);
  [[gnu::noinline]] void take_interrupts(Thread& self);
  void resume_wait(Thread& self, SuspendedWait& suspended, Interrupts happened);
  void take_signals_in_step(Thread& self);
  void begin_scheduling(Scheduler& scheduler, const Listeners& listeners);

  Outcome& finish_run();
  void introduce(Thread& thread, const ThreadRecord& record);
  static void run_thread(void* thread);
  void note_unblocked(Thread& self) const {
    if (self.turn.blocked_at != kNever)
      self.turn.idle += run_.clock.now() - std::exchange(self.turn.blocked_at, kNever);
  }
  void store_result(Thread& self, std::uint64_t value, std::size_t size, std::uint8_t flags);
  void analyze(Thread& self, std::uint64_t value, std::uint8_t flags);
  [[gnu::noinline]] void order_memory(const Thread& self, std::uint64_t value);
  [[gnu::noinline]] void note_race(Thread& self);
  void prepare_for_atomic(Thread& self, weak::Access& access);
  std::uint8_t choose_lag(Thread& self, std::span<const std::uint8_t> lags);
  [[nodiscard]] MemoryOrder with_dependency(const weak::Access& access, MemoryOrder order,
                                            weak::Value value) const;
  void count_event(std::uint64_t mark) {
    ++run_.totals.events;
    run_.totals.digest = run_.totals.digest * kGoldenRatio + mark;
  }

  // This is the work that only some steps do, in engine_reviews.cpp.
  [[gnu::noinline]] LoopStatus examine_loops(Thread& self);
  [[gnu::noinline]] void reach_checkpoint(Thread& self);
  [[gnu::noinline]] void reach_silent_checkpoint(Thread& self);
  void review_silence(Thread& self);
  void begin_serial_phase();
  void enter_tail();
  void end_serial_phase();
  void review(Thread& self);
  void review_length(Thread& self);
  void end_round();
  void adopt(Scheduler& scheduler);

  void begin_set_up(Scheduler& scheduler, const Listeners& listeners, std::size_t steps);
  [[gnu::noinline]] void leave_set_up();
  void attach_next_listener();
  [[gnu::noinline]] void consider_checkpoint();
  void restore_checkpoint(const Plan& plan, Scheduler& scheduler, const Listeners& listeners,
                          std::uint64_t pauses_at);

  std::uint32_t take_context();
  Thread& add_thread(const ThreadRecord& record, std::uint32_t context,
                     const SpawnRequest& request);

  [[noreturn, gnu::noinline]] void report_bad_access(const void* address, std::size_t size);
  [[noreturn, gnu::noinline]] void report_dead_frame();
  [[noreturn, gnu::noinline]] void report_stack_overflow();
  [[noreturn, gnu::noinline]] void report_hang(FailureKind kind, bool is_presumed = false);
  [[noreturn, gnu::noinline]] void report_endless_run();
  [[gnu::noinline]] void note_idle_jump();
  [[noreturn]] void end_in_hang(Failure hang, bool is_presumed);
  [[noreturn]] void end(Ending ending);

  WorkerStatus& status_;
  ThreadContextPool& contexts_;
  LoadedModules modules_;
  LocationResolver resolver_{modules_};
  Fiber home_ = Fiber::home();

  Scheduler* scheduler_ = nullptr;
  std::unique_ptr<Scheduler> long_run_scheduler_;
  Surroundings* surroundings_ = nullptr;
  bool is_searched_ = true;
  bool has_listeners_ = false;  // Events are recorded or analyzed at present.
  bool wants_signature_ = false;
  std::optional<std::uint64_t> tail_began_;  // at so many silent steps
  bool locates_accesses_ = false;
  bool locates_everything_ = false;
  Due due_;
  SetUp set_up_;
  BlockedCallPolicy blocked_calls_;
  RunState run_{contexts_, status_, modules_, resolver_};
  RecordingPipeline recording_{run_, modules_, contexts_};
  AnalysisFeed analysis_{run_, modules_, contexts_, resolver_};
  Outcome outcome_;
  SetUpScheduler set_up_scheduler_;
  SetUpListener set_up_listener_;
  AddressRange paused_stack_;  // the part that is in use, while a run is paused
  std::unique_ptr<Checkpoint> checkpoint_;

  std::vector<Thread*> candidates_;  // These two are scratch space for `wake_one`.
  std::vector<ThreadIndex> options_;
};

/// The engine of this process. It is null unless a driver controls the process.
inline constinit Engine* engine = nullptr;

}  // namespace stressmin
