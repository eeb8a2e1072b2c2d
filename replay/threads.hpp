#pragma once

#include <chrono>
#include <cstdint>
#include <span>

#include "replay/operation.hpp"

namespace stressmin {

/// The threads of a run, as a scheduler sees them. No query passes over all threads, except
/// `all_enabled`, and `blocker` for a thread that waits for readers.
class Threads {
 public:
  [[nodiscard]] virtual std::uint32_t count() const = 0;
  [[nodiscard]] virtual bool enabled(ThreadIndex thread) const = 0;
  [[nodiscard]] virtual bool finished(ThreadIndex thread) const = 0;
  [[nodiscard]] virtual const Operation& pending(ThreadIndex thread) const = 0;

  [[nodiscard]] virtual ThreadKey key_of(ThreadIndex thread) const = 0;

  [[nodiscard]] virtual ThreadIndex running() const = 0;

  /// Returns how many steps the thread has begun.
  [[nodiscard]] virtual std::uint64_t steps_of(ThreadIndex thread) const = 0;

  /// Returns how many steps the run has had.
  [[nodiscard]] virtual std::uint64_t steps() const = 0;

  /// Returns a hint: the thread has been repeating itself and changing nothing. A finite loop may
  /// too.
  [[nodiscard]] virtual bool spinning(ThreadIndex thread) const = 0;

  /// Returns whether the thread was left in a loop that waits, and has had no reason to go on
  /// since.
  [[nodiscard]] virtual bool waits(ThreadIndex /*thread*/) const { return false; }
  [[nodiscard]] virtual bool has_waiting() const { return false; }

  /// Returns the thread that holds what `thread` waits for, or kNone if anyone might wake it.
  [[nodiscard]] virtual ThreadIndex blocker(ThreadIndex thread) const = 0;

  /// Returns an enabled thread chosen by `bits`, or kNone. Never the running thread while that can
  /// go on.
  [[nodiscard]] virtual ThreadIndex other(std::uint64_t bits) const = 0;

  /// Returns the enabled thread that was left longest ago, or kNone. Never the running one either,
  /// and one that waits only if all do.
  [[nodiscard]] virtual ThreadIndex next_in_line() const = 0;

  /// Returns every enabled thread, in no order. The list is good until the next call.
  [[nodiscard]] virtual std::span<ThreadIndex> all_enabled() const = 0;

  /// Grows whenever a thread other than the running one may have become enabled.
  [[nodiscard]] virtual std::uint64_t openings() const = 0;

  /// Returns whether the thread is blocked until a deadline. Choosing it moves the clock there.
  [[nodiscard]] virtual bool has_deadline(ThreadIndex thread) const = 0;

  [[nodiscard]] virtual std::chrono::nanoseconds time_left(ThreadIndex thread) const = 0;

  /// Returns whether what is left of the run's Scenario::stall lasts until the thread's deadline.
  [[nodiscard]] virtual bool stall_outlasts(ThreadIndex /*sleeper*/) const { return false; }

  /// Returns the blocked thread with the nearest deadline, or kNone.
  [[nodiscard]] virtual ThreadIndex next_deadline() const = 0;

  /// Returns the thread whose stack holds the address, or kNone.
  [[nodiscard]] virtual ThreadIndex owner_of_stack(std::uint64_t /*address*/) const {
    return kNone;
  }

  /// Returns whether the test has called a function whose accesses are not seen, since the last
  /// time that this was asked.
  [[nodiscard]] virtual bool take_library_call() const { return false; }

  /// Returns what the thread's start routine was given.
  [[nodiscard]] virtual std::uint64_t argument_of(ThreadIndex /*thread*/) const { return 0; }

  /// Returns where the live frames of the running thread begin, or 0 if that is not known.
  [[nodiscard]] virtual std::uint64_t stack_pointer() const { return 0; }

  /// Returns a hash of the running thread's registers and stack, or 0 if they are not known. It
  /// takes some microseconds.
  [[nodiscard]] virtual std::uint64_t hash_of_state() const { return 0; }

 protected:
  ~Threads() = default;
};

}  // namespace stressmin
