#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "monitor/engine/endings.hpp"
#include "monitor/engine/interrupts.hpp"
#include "monitor/engine/memory/write_hints.hpp"
#include "monitor/engine/set_up/checkpoint.hpp"
#include "monitor/engine/weak_memory.hpp"
#include "replay/outcome/gaps.hpp"

namespace stressmin {

/// The size and the memory order of an operation on memory.
struct AccessMode {
  std::size_t size = 0;
  MemoryOrder order = MemoryOrder::seq_cst;
};

/// Is told when a run has come to the end of its Lead.
class Brancher {
 public:
  /// This may change the plan's seeds, and may return in several processes.
  virtual void branch() = 0;

 protected:
  ~Brancher() = default;
};

/// Those who are told of a run. Each costs nothing when it is absent.
struct Listeners {
  EventSink* event_sink = nullptr;
  AnalysisListener* listener = nullptr;
  bool wants_signature = false;
  /// This one is told where the threads are, if the time runs out in a run that has no event sink.
  EventSink* late_event_sink = nullptr;
  Brancher* brancher = nullptr;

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
/// A scheduling point comes before every operation, and before the end of the process. While only
/// one thread is alive, its reads, writes and atomics are not events. scopes.hpp lists the other
/// ways in which a step is hidden.
///
/// Most steps never come here. While the Countdown runs, their hooks take them as leaves.
///
/// The engine itself holds only the control flow of a step. RunState has the data, and two
/// pipelines take the events to a recording and to the analyses. SetUp, Endings, Interrupts and
/// WeakMemory each do one job beside the step, and none of them calls back into the engine.
class Engine {
 public:
  Engine(WorkerStatus& status, ThreadContextPool& contexts)
      : status_(status), contexts_(contexts) {}

  /// Runs `main` as the main thread until the run ends. The outcome lasts until the next run, and
  /// its run holds only the failure and the interruptions. If the set-up makes the offer with the
  /// number `pauses_at`, the run pauses there and has no outcome yet. Once there is a checkpoint,
  /// runs start from that, with the event sink that it has had.
  Outcome* run(const Plan& plan, Scheduler& scheduler, const Listeners& listeners,
               void* (*main)(void*), std::uint64_t pauses_at = 0);

  /// Undoes what the last run has done to the process and to the end of the heap.
  void rewind() { run_.rewind(); }

  /// In the child of a fork, goes on with the running thread alone, as if a run began here.
  void restart(const Plan& plan, Scheduler& scheduler, const Listeners& listeners);

  /// Hands the run to its scheduler and its analyses, unless that has been done.
  [[gnu::always_inline]] void end_set_up() {
    if (!set_up_.is_over()) [[unlikely]] {
      leave_set_up();
    }
  }

  /// Saves the state of the run that has paused. Returns the memory that the caller has to put back
  /// before each run, apart from the globals.
  std::vector<AddressRange> make_checkpoint();

  /// Returns whether a run of this plan would come to the checkpoint too, if there is one.
  [[nodiscard]] bool can_run(const Plan& plan) const {
    return checkpoint_ == nullptr || checkpoint_->suits(plan);
  }

  /// Returns what the run has cost so far, as Outcome::work counts it.
  [[nodiscard]] std::uint64_t work() const;

  /// Returns what the run that has ended leaves uncovered, apart from what its scheduler knows.
  GapSet gaps();

  /// Announces an operation, and returns when the thread has been chosen for it.
  void step(Thread& self, EventKind kind, const void* object, Caller caller, AccessMode mode = {});

  /// Makes a step that is no event while the thread is the only one alive.
  void step_unless_alone(Thread& self, EventKind kind, const void* object, Caller caller,
                         AccessMode mode = {});

  /// Lets the thread's next steps be leaves, as far as nothing can come due. See leaf.hpp. No step
  /// may be in progress.
  void start_countdown(Thread& self);

  /// Makes a step that is enabled only while the condition is open.
  WaitResult await(Thread& self, EventKind kind, const void* object, Caller caller,
                   const WaitCondition& wait_condition, Instant deadline = kNever,
                   InterruptSet ends_on = kNoInterrupt);

  /// Makes a step that is enabled once `wake` has been called for the thread, or with no `queue`,
  /// once the deadline has come.
  WaitResult sleep(Thread& self, EventKind kind, const void* object, Caller caller,
                   const void* queue, Instant deadline = kNever,
                   InterruptSet ends_on = kNoInterrupt);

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
    if (run_.ready.condition_changed(wait_condition) && run_.dispatcher.heeds_openings())
      countdown.expire();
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
      endings_.report_bad_access(address, size);
    }
    if (is_in_dead_frame(address)) [[unlikely]] {
      endings_.report_dead_frame();
    }
    const std::uint32_t visited =
        run_.threads.note_access(reinterpret_cast<std::uintptr_t>(address), *run_.current);
    if (visited != kNone) visited_context_ = visited;
  }

  void read_clock(Thread& self, Caller caller);
  void let_pass(std::chrono::nanoseconds duration) { state().clock.advance(duration); }

  // These are for lifecycle.cpp.

  /// Tells the scheduler and the listeners of a new thread.
  void introduce(Thread& thread, const ThreadRecord& record);
  /// The running thread has joined all others, or is about to start one.
  void begin_serial_phase();
  void end_serial_phase();
  /// Lets the other threads run until the running one is enabled again, if it ever is.
  [[gnu::noinline]] void decide_while_blocked(Thread& self);

  [[nodiscard]] bool is_running() const { return run_.current != nullptr; }
  [[nodiscard]] Thread& current() const { return *run_.current; }
  /// What the test does from here on may depend on the plan, so no later run can start after this.
  const Plan& plan() {
    set_up_.forbid_checkpoints();
    return *run_.plan;
  }
  [[nodiscard]] const ThreadTable& threads() const { return run_.threads; }
  const Clock& clock() { return state().clock; }
  [[nodiscard]] WorkerStatus& status() const { return status_; }
  RunState& state() {
    run_.settle();
    return run_;
  }
  /// Unlike `state`, this lets the countdown go on. So the time and the steps may be behind.
  RunState& state_for_a_leaf() { return run_; }
  Heap& heap() { return run_.heap; }
  EventRecorder* recorder() { return recording_.recorder(); }
  AnalysisFeed& analysis() { return analysis_; }
  LoadedModules& modules() { return modules_; }
  LocationResolver& resolver() { return resolver_; }
  ThreadContextPool& contexts() { return contexts_; }
  SetUp& set_up() { return set_up_; }
  Endings& endings() {
    run_.settle();
    return endings_;
  }
  Interrupts& interrupts() { return interrupts_; }
  WeakMemory& weak_memory() { return weak_memory_; }

 private:
  /// An overflow is seen at a hook, well above the guard, because how much stack the runtime itself
  /// needs depends on the scheduler and must not move the failure.
  static constexpr std::size_t kRoomOfTheRuntime = 64 * 1024;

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
  void note_stall(const Thread& self, const Point& point, ThreadIndex choice);
  [[gnu::noinline]] void consult(Thread& self, const WaitCondition* wait_condition,
                                 Instant deadline);
  void block(Thread& self, const WaitCondition* wait_condition, const void* queue,
             Instant deadline);
  ThreadIndex impose(Thread& self, const Point& point, const Thread& due);
  void prepare_choice(Thread& self);
  void wake_for(const ConstraintTracker& tracker);
  void plan_next_stop();
  [[nodiscard]] bool tells_of_early_switches() const;
  [[gnu::noinline]] void hand_over(Thread& self, ThreadIndex choice, std::uint8_t flags);
  void open_event(Thread& thread, std::uint8_t flags);
  [[gnu::noinline]] void take_interrupts(Thread& self);
  void take_signals_in_step(Thread& self);
  void begin_again(Thread& self, const Operation& operation, Caller caller);
  void note_unblocked(Thread& self) const {
    if (self.turn.blocked_at != kNever)
      self.turn.idle += run_.clock.now() - std::exchange(self.turn.blocked_at, kNever);
  }
  void store_result(Thread& self, std::uint64_t value, std::size_t size, std::uint8_t flags);
  void analyze(Thread& self, std::uint64_t value, std::uint8_t flags);

  // This is the work that only some steps do, in engine_reviews.cpp.
  [[gnu::always_inline]] LoopStatus examine_loops(Thread& self) {
    if (self.loop.steps_to_look == 0 || run_.loops.known_waits.may_be_poll(self))
      return look_at_loop(self);
    --self.loop.steps_to_look;
    return {};
  }
  [[gnu::noinline]] LoopStatus look_at_loop(Thread& self);
  [[gnu::noinline]] void review(Thread& self);
  [[gnu::noinline]] void review_silence(Thread& self);
  void review_silence_periodically(Thread& self);
  void enter_tail();
  void review_periodically(Thread& self);
  void hand_on();
  void review_length(Thread& self);
  void end_round();
  void stop_at_next_step() { run_.due.next_review = run_.due.next_stop = 0; }
  void heed_terms();
  void arm_places();

  // These begin and end a run, in engine_runs.cpp.
  void begin_set_up(const SetUp::Saved& saved, Scheduler& scheduler, const Listeners& listeners,
                    std::uint64_t pauses_at);
  [[gnu::noinline]] void leave_set_up();
  Outcome& finish_run();
  [[nodiscard]] std::uint64_t silent_steps_after_checkpoint() const;

  WorkerStatus& status_;
  ThreadContextPool& contexts_;
  LoadedModules modules_;
  LocationResolver resolver_{modules_};
  Fiber home_ = Fiber::home();

  Brancher* brancher_ = nullptr;
  bool is_searched_ = true;
  bool has_listeners_ = false;               // Events are recorded or analyzed at present.
  std::optional<std::uint64_t> tail_began_;  // at so many silent steps
  std::uint32_t visited_context_ = kNone;    // whose stack another thread has accessed last
  bool locates_accesses_ = false;
  bool locates_everything_ = false;
  RunState run_{contexts_, status_, modules_, resolver_};
  RecordingPipeline recording_{run_, modules_, contexts_};
  AnalysisFeed analysis_{run_, modules_, contexts_, resolver_};
  SetUp set_up_{run_, analysis_, status_, home_};
  Endings endings_{run_, recording_, resolver_, home_};
  Interrupts interrupts_{run_};
  WeakMemory weak_memory_{run_, recording_, analysis_, resolver_, status_};
  std::unique_ptr<Checkpoint> checkpoint_;

  std::vector<Thread*> candidates_;  // These two are scratch space for `wake_one`.
  std::vector<ThreadIndex> options_;
};

/// The engine of this process. It is null unless a driver controls the process.
inline constinit Engine* engine = nullptr;

}  // namespace stressmin
