#pragma once

#include <cstdint>

#include "trace/identity.hpp"

namespace stressmin {

/// One place where a run leaves the default schedule.
///
/// By default a thread runs until it gives way, the thread that has waited longest comes next, a
/// notify wakes the oldest waiter, nothing is spurious, and atomics have their newest values. A run
/// is a function of its scenario and its choices, so a stretch without preemptions costs no memory.
///
/// A choice is placed by its thread's own steps. It therefore stays where it is when other choices
/// or other threads are removed.
struct Choice {
  /// Trace files store these numbers: add a new kind at the end, and make it kLastKind. Its value
  /// is the number of the option.
  enum class Kind : std::uint8_t {
    preemption,  // value: the key of the thread that runs next
    successor,   // likewise, where the switch is free; it may be the thread's own key
    timeout,     // likewise, of a thread whose deadline is still to come
    waiter,      // value: the key of the thread that is woken
    spurious,
    weak,  // value: the lag of an atomic access
  };

  static constexpr Kind kLastKind = Kind::weak;

  [[nodiscard]] bool chooses_thread() const { return kind <= Kind::timeout; }
  [[nodiscard]] bool names_thread() const { return kind <= Kind::waiter; }
  bool operator==(const Choice& other) const {
    return thread == other.thread && position == other.position && value == other.value &&
           stack_hash == other.stack_hash && kind == other.kind;
  }

  ThreadKey thread = ThreadKey::main;
  std::uint64_t position = 0;  // how many steps the thread has begun
  std::uint64_t value = 0;
  StackHash stack_hash = StackHash::any;  // of the thread's pending operation
  Kind kind = Kind::preemption;

  // A recording tells these two, and a trace does not store them.
  std::uint64_t step = 0;     // how many steps the run has had
  std::uint64_t arrival = 0;  // of the thread at its place, from 1, if that place is counted
};

}  // namespace stressmin
