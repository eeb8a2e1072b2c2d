#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <utility>
#include <vector>

#include "monitor/engine/context/fiber.hpp"
#include "monitor/engine/loops/loop.hpp"
#include "monitor/engine/scopes.hpp"
#include "monitor/engine/stack/caller.hpp"
#include "replay/scheduler.hpp"

namespace stressmin {

/// Virtual time since the start of the run.
using Instant = std::chrono::nanoseconds;
inline constexpr Instant kNever = Instant::max();

/// Something to wait for, in four bytes that are zero while it is open. It lives inside the mutex,
/// semaphore or thread that it stands for, so it is born and dies with that.
class WaitCondition {
 public:
  [[nodiscard]] bool is_open() const { return word_ == 0; }
  [[nodiscard]] ThreadIndex holder() const { return word_ == kNone ? kNone : word_ - kBias; }

  void open() { word_ = 0; }
  void close(ThreadIndex holder = kNone) { word_ = holder == kNone ? kNone : holder + kBias; }

 private:
  static constexpr std::uint32_t kBias = 2;  // 1 is what glibc puts in a free spin lock

  std::uint32_t word_ = 0;
};

struct WaitQueue;

/// How a wait has ended.
enum class WaitResult : std::uint8_t {
  ready,        // What the thread waited for has happened.
  timed_out,    // Its deadline came first.
  interrupted,  // A signal or a request to cancel the thread has ended the wait.
};

/// What may end a wait early.
enum InterruptSet : std::uint8_t { kNoInterrupt = 0, kBySignal = 1, kByCancel = 2, kByEither = 3 };

/// What a thread that is not running waits for.
struct WaitState {
  WaitQueue* queue = nullptr;  // none if it is free to run, or only waits for its deadline
  std::uint32_t position = kNone;
  Instant deadline = kNever;
  WaitResult result = WaitResult::ready;
  InterruptSet ends_on = kNoInterrupt;
  bool is_meant_to_expire = false;                      // although something could end it sooner
  const WaitCondition* condition_after_wake = nullptr;  // the mutex of a condition wait
  std::uint32_t futex_mask = 0;
  std::uint32_t passed_over = 0;  // how many notifies have gone to other waiters
  Instant length{};               // of the wait, if it lasts to its deadline
  ThreadIndex awaited = kNone;    // while asleep: the thread that is to wake it, if that is known
};

struct CallState {
  CallId id;  // of the call in progress
  CallTag tag = CallTag::outside;
  CallIndex index = kNone;
  std::uint32_t depth = 0;  // 1 in a call, and one more for each STRESS_CALL inside it
  bool is_stress_body = false;
  bool has_own_seed = false;  // its picks follow from its identity alone
  std::uint64_t number = 0;   // how many calls had begun in the run when this one did
  std::uint32_t next_iteration = 0;
  std::uint32_t draws = 0;  // since the last call began or ended
  std::uint64_t picks = 0;  // a hash of what those gave
};

/// When a thread has had the processor, by the run's steps.
struct TurnState {
  std::uint64_t steps = 0;  // that it has begun, without those of the turn in progress
  std::uint64_t left_at = 0;
  Instant left_when{};
  std::uint64_t served_at = 0;  // when it last gave way, or had had a fair number of steps
  std::uint64_t steps_when_served = 0;
  std::uint32_t interruption = kNone;  // the one that it has not been resumed from
  Instant blocked_at = kNever;
  Instant last_deadline{};  // of those that it has waited out
  Instant idle{};           // how much of the run's time it has been blocked, or did not exist
};

/// One of the program's own locks, which a thread is trying to take by the program's own means.
struct OwnLockWait {
  const WaitCondition* wait_condition = nullptr;
  std::uintptr_t address = 0;
  CallStackIndex call_stack = kNone;
};

/// The last few addresses that rewritten code has loaded from.
struct RecentLoads {
  [[nodiscard]] bool has(std::uintptr_t address) const {
    return std::ranges::count(addresses, address) > 0;
  }
  void add(std::uintptr_t address) { addresses[next++ % addresses.size()] = address; }

  std::array<std::uintptr_t, 4> addresses{};
  std::uint32_t next = 0;
  std::uint32_t repeats = 0;
};

/// A thread's last read that has raced, until its next atomic operation.
struct RacingRead {
  std::uintptr_t address = 0;
  bool is_volatile = false;
};

struct Destructor {
  void (*function)(void*);
  void* object;
};

/// Above the highest id that Linux gives out, so that it never names a real process.
inline constexpr pid_t kVirtualProcessId = 5'000'000;

/// The id that the test sees for this process. A child has its real one.
inline constinit pid_t process_id = kVirtualProcessId;

/// With so many cores, a pool that is sized by their count has races.
inline constexpr int kCores = 4;

/// What the kernel keeps for each thread, and a new thread takes over from its parent.
struct Inherited {
  std::uint64_t blocked_signals = 0;  // bit 0 is signal 1
  std::array<char, 16> name{};        // empty while it is the program's
  std::uint8_t affinity = (1 << kCores) - 1;
  std::int8_t nice = 0;
  std::uint8_t policy = 0;
  std::uint8_t priority = 0;
};

struct SuspendedWait;

/// One thread of the test.
struct Thread {
  ThreadIndex index = kNone;
  ThreadKey key = ThreadKey::main;
  std::uint32_t context = kNone;  // its stack and thread-locals, in the ThreadContextPool
  std::uint32_t live_position = kNone;
  Stack stack;
  Stack
      visited;  // the part of that between the addresses that other threads have used or been given
  Fiber fiber;

  Operation operation;
  Caller caller;
  CallStackIndex call_stack = kNone;
  Visibility visibility = Visibility::step;  // of the operation in progress
  bool yielded = false;
  bool is_in_probed_leaf = false;    // between the two probes of an atomic instruction
  bool has_recorded_memory = false;  // the event sink knows where its stack and thread-locals are
  std::uint32_t mutexes = 0;         // how many it holds
  std::uint64_t word_before_update = 0;  // known to the analyses
  Scopes scopes;
  /// These three describe its last atomic or lock in a quiet scope.
  const void* quiet_object = nullptr;
  std::uint64_t quiet_value = 0;
  std::uint32_t quiet_repeats = 0;

  WaitState wait;
  CallState call;
  TurnState turn;
  Loop loop;
  OwnLockWait own_lock_wait;
  RecentLoads private_loads;
  RecentLoads shared_loads;
  RacingRead racing_read;
  std::uintptr_t volatile_address = 0;  // of its last such access

  void* (*routine)(void*) = nullptr;
  void* argument = nullptr;
  void* result = nullptr;
  std::uint32_t spawned = 0;
  std::uint32_t exception_releases = 0;  // in progress
  WaitCondition alive;
  bool detached = false;
  bool has_met_unseen_code = false;  // that synchronizes, and may have ordered more than was seen
  bool is_helper = false;            // It stands for the kernel, or for a thread inside libc.
  bool has_result = false;           // It has called pthread_exit.
  bool is_exiting = false;
  bool is_cancel_requested = false;
  bool restarts_call = false;          // Its last signal handler has SA_RESTART.
  bool resumes_wait = false;           // after an interrupt
  SuspendedWait* suspended = nullptr;  // It has been interrupted, and has not run since.
  pid_t id = 0;
  Inherited inherited;
  std::size_t stack_size = 0;  // that it has asked for
  std::size_t guard_size = 0;
  Stack signal_stack;  // as sigaltstack has given it
  std::vector<std::byte> spare_signal_stack;
  std::vector<pthread_mutex_t*> robust_mutexes;  // that it holds
  std::vector<Destructor> destructors;           // of its thread_local objects
  std::vector<const void*> read_locks;

  /// Returns whether the operation in progress is no event.
  [[nodiscard]] bool is_silent() const { return visibility != Visibility::step; }
  [[nodiscard]] bool finished() const { return alive.is_open(); }
  [[nodiscard]] std::uint32_t count_locks() const {
    return mutexes + static_cast<std::uint32_t>(read_locks.size());
  }
  [[nodiscard]] bool holds_locks() const { return count_locks() != 0; }

  /// Returns what its atomic update of so many bytes has replaced, while it is analyzed.
  [[nodiscard]] std::uint64_t overwritten(std::size_t size) const {
    const std::uint64_t mask = size % 8 == 0 ? UINT64_MAX : (std::uint64_t{1} << 8 * size) - 1;
    return word_before_update >> operation.address % 8 * 8 & mask;
  }

  void note_visit(std::uintptr_t address) {
    visited = {visited.high == 0 ? address : std::min(visited.low, address),
               std::max(visited.high, address + 1)};
  }
};

inline LoopPoint loop_point_of(const Thread& thread) {
  return {thread.caller.slot(), thread.caller.return_address(), thread.operation.address,
          thread.operation.kind};
}

/// The thread of the test that is running this code. Null outside a controlled run and while the
/// runtime does work of its own; every interposer then passes its call on.
[[gnu::tls_model("initial-exec")]] inline thread_local constinit Thread* this_thread = nullptr;

/// Hides the runtime's own use of interposed functions from the engine.
class InterpositionOff {
 public:
  InterpositionOff() : thread_(std::exchange(this_thread, nullptr)) { countdown.expire(); }
  InterpositionOff(const InterpositionOff&) = delete;
  InterpositionOff& operator=(const InterpositionOff&) = delete;
  ~InterpositionOff() { this_thread = thread_; }

 private:
  Thread* thread_;
};

}  // namespace stressmin
