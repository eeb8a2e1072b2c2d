#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "os/interrupt.hpp"

namespace stressmin {

using Deadline = std::chrono::steady_clock::time_point;

/// Says when runs are stopped, in their middle if need be.
class TimeLimit {
 public:
  /// From now on the time is up at the deadline, or when the user interrupts. With no deadline, it
  /// is never up. Returns the one before.
  std::optional<Deadline> set(std::optional<Deadline> deadline) {
    return std::exchange(deadline_, deadline);
  }

  /// From now on it is also up once a single run has taken so long.
  void set_longest_run(std::optional<std::chrono::seconds> time) {
    longest_run_ = time;
    has_run_too_long_ = false;
  }
  void note_time_in_run(std::chrono::nanoseconds time) {
    has_run_too_long_ |= longest_run_ && time > *longest_run_;
  }

  [[nodiscard]] bool is_up() const {
    return deadline_ && (was_interrupted() || has_run_too_long_ ||
                         std::chrono::steady_clock::now() >= *deadline_);
  }

 private:
  std::optional<Deadline> deadline_ = Deadline::max();
  std::optional<std::chrono::seconds> longest_run_;
  bool has_run_too_long_ = false;
};

/// Sets a deadline for as long as it lives.
class ScopedDeadline {
 public:
  ScopedDeadline(TimeLimit& time, std::optional<Deadline> deadline)
      : time_(time), outer_(time.set(deadline)) {}
  ScopedDeadline(const ScopedDeadline&) = delete;
  ScopedDeadline& operator=(const ScopedDeadline&) = delete;
  ~ScopedDeadline() { time_.set(outer_); }

 private:
  TimeLimit& time_;
  std::optional<Deadline> outer_;
};

}  // namespace stressmin
