#pragma once

#include <chrono>
#include <cstdint>
#include <span>

#include "trace/event.hpp"
#include "trace/lore.hpp"

namespace stressmin {

/// What a thread is about to do.
struct Operation {
  EventKind kind = EventKind::start;
  CallTag call = CallTag::outside;
  Site site = Site::any;   // known only in recorded runs
  Spot spot = Spot::none;  // known to a scheduler that wants spots
  std::uint64_t address = 0;
};

/// The threads of a run, as a scheduler sees them. No query passes over all threads, except
/// `all_enabled`, and `blocker` for a thread that waits for readers.
class Threads {
 public:
  [[nodiscard]] virtual std::uint32_t count() const = 0;
  [[nodiscard]] virtual bool enabled(ThreadIndex thread) const = 0;
  [[nodiscard]] virtual bool finished(ThreadIndex thread) const = 0;
  [[nodiscard]] virtual const Operation& pending(ThreadIndex thread) const = 0;

  /// Whether the thread has been repeating itself and changing nothing.
  [[nodiscard]] virtual bool spinning(ThreadIndex thread) const = 0;

  /// The thread that holds what `thread` waits for, or kNone if anyone might wake it.
  [[nodiscard]] virtual ThreadIndex blocker(ThreadIndex thread) const = 0;

  /// An enabled thread chosen by `bits`, or kNone. Never the running thread while that can go on.
  [[nodiscard]] virtual ThreadIndex other(std::uint64_t bits) const = 0;

  /// Every enabled thread, in no order. The list is good until the next call.
  [[nodiscard]] virtual std::span<ThreadIndex> all_enabled() const = 0;

  /// Grows whenever a thread other than the running one may have become enabled.
  [[nodiscard]] virtual std::uint64_t openings() const = 0;

  /// Whether the thread is blocked until a deadline. Choosing it moves the clock there.
  [[nodiscard]] virtual bool has_deadline(ThreadIndex thread) const = 0;

  [[nodiscard]] virtual std::chrono::nanoseconds time_left(ThreadIndex thread) const = 0;

  /// The blocked thread with the nearest deadline, or kNone.
  [[nodiscard]] virtual ThreadIndex next_deadline() const = 0;

 protected:
  ~Threads() = default;
};

/// The running thread's state at a scheduling point.
struct Point {
  ThreadIndex thread = kMainThread;
  bool can_continue = true;
  bool spinning = false;
  bool yielded = false;  // its last event was a yield
};

/// Makes every choice of a run.
class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  virtual void spawned(ThreadIndex /*thread*/, ThreadKey /*key*/) {}

  /// The thread that takes the next step: an enabled one, or one with a deadline. At least one
  /// thread is enabled. kNone says that the run has left the trace that it had to follow.
  virtual ThreadIndex next(const Point& point, const Threads& threads) = 0;

  /// Called in place of `next` when only the passing of time can change anything.
  virtual ThreadIndex next_when_idle(ThreadIndex due, const Threads& /*threads*/) { return due; }

  /// Which of the waiters the current step wakes.
  virtual ThreadIndex choose_waiter(std::span<const ThreadIndex> waiters) = 0;

  /// Whether the current step wakes or fails spuriously. Asked only where the user allows it.
  virtual bool choose_spurious() { return false; }

  /// The value of a pick that the scenario does not list. `seeded` is what its seed gives.
  virtual std::uint32_t choose_pick(std::uint32_t seeded, std::uint32_t /*bound*/) {
    return seeded;
  }

  /// Whether it looks at Operation::spot, which takes a few nanoseconds to work out.
  [[nodiscard]] virtual bool wants_spots() const { return false; }

  /// From now on `next` is not asked before the plain accesses that the sieve lets through.
  void sift_with(const Sieve& sieve) { sieve_ = &sieve; }
  /// Nor before the end of a call, which changes nothing. But it is asked at the `watched` spots.
  void sift_coarsely(const Sieve& sieve, std::span<const Mark> watched) {
    sieve_ = &sieve;
    is_coarse_ = true;
    for (const Mark mark : watched) exempt_ |= hash_bit(Spot{mark.a}) | hash_bit(Spot{mark.b});
  }
  [[nodiscard]] bool sifts() const { return sieve_ != nullptr; }

  /// Whether the running thread may take this step with no choice spent on it.
  [[gnu::always_inline]] bool passes_over(const Operation& operation) {
    if (sieve_ == nullptr) return false;
    if (is_plain_access(operation.kind)
            ? sieve_->lets_through(operation.spot) && (exempt_ & hash_bit(operation.spot)) == 0
            : is_coarse_ && operation.kind == EventKind::call_end) {
      const bool passes = ++passed_over_ < kLongestPrivateStretch;
      sifted_steps_ += passes ? 1 : 0;
      return passes;
    }
    passed_over_ = 0;
    return false;
  }

  /// Uses up one of the steps that the running thread may take without `next` being asked.
  bool take_granted_step() {
    if (granted_steps_ == 0) return false;
    --granted_steps_;
    return true;
  }

 protected:
  /// Most decisions are to stay on the same thread, and this makes them cost no call. `next` is
  /// still asked at each point where the thread is blocked, has yielded or has been spinning.
  std::uint32_t granted_steps_ = 0;
  std::uint32_t sifted_steps_ = 0;  // in the run so far

 private:
  /// A loop that seems private may be waiting for a write that has no hook.
  static constexpr std::uint32_t kLongestPrivateStretch = 4096;

  static std::uint64_t hash_bit(Spot spot) { return std::uint64_t{1} << Sieve::bit_of(spot) % 64; }

  const Sieve* sieve_ = nullptr;
  bool is_coarse_ = false;
  std::uint64_t exempt_ = 0;
  std::uint32_t passed_over_ = 0;
};

}  // namespace stressmin
