#pragma once

#include <algorithm>

#include "replay/dispatch/holds.hpp"

namespace stressmin {

/// The threads as a scheduler is offered them: those that are held count as blocked, and so may
/// those that wait in a loop.
class Offered final : public Threads {
 public:
  /// `waiting` is the running thread, if that waits too.
  Offered(const Threads& all, const Holds& holds, bool hides_waits, ThreadIndex waiting)
      : all_(all), holds_(holds), hides_waits_(hides_waits), waiting_(waiting) {}

  [[nodiscard]] bool enabled(ThreadIndex thread) const override {
    return all_.enabled(thread) && !is_hidden(thread);
  }

  [[nodiscard]] std::span<ThreadIndex> all_enabled() const override {
    const std::span<ThreadIndex> all = all_.all_enabled();
    return {all.begin(), std::remove_if(all.begin(), all.end(),
                                        [&](ThreadIndex thread) { return is_hidden(thread); })};
  }

  [[nodiscard]] ThreadIndex other(std::uint64_t bits) const override {
    const ThreadIndex guess = all_.other(bits);
    if (guess == kNone || !is_hidden(guess)) return guess;
    std::span<ThreadIndex> free = all_enabled();
    if (all_.enabled(running()))
      free = {free.begin(), std::remove(free.begin(), free.end(), running())};
    return free.empty() ? kNone
                        : free[scale(scramble(bits), static_cast<std::uint32_t>(free.size()))];
  }

  [[nodiscard]] ThreadIndex next_in_line() const override {
    const ThreadIndex thread = all_.next_in_line();
    return thread == kNone || !is_hidden(thread) ? thread : other(steps());
  }

  [[nodiscard]] std::uint64_t openings() const override {
    return all_.openings() + holds_.changes();
  }

  [[nodiscard]] ThreadIndex running() const override { return all_.running(); }
  [[nodiscard]] std::uint64_t steps_of(ThreadIndex t) const override { return all_.steps_of(t); }
  [[nodiscard]] std::uint64_t steps() const override { return all_.steps(); }
  [[nodiscard]] std::uint32_t count() const override { return all_.count(); }
  [[nodiscard]] bool finished(ThreadIndex t) const override { return all_.finished(t); }
  [[nodiscard]] const Operation& pending(ThreadIndex t) const override { return all_.pending(t); }
  [[nodiscard]] ThreadKey key_of(ThreadIndex t) const override { return all_.key_of(t); }
  [[nodiscard]] bool spinning(ThreadIndex t) const override { return all_.spinning(t); }
  [[nodiscard]] ThreadIndex blocker(ThreadIndex t) const override { return all_.blocker(t); }
  [[nodiscard]] bool has_deadline(ThreadIndex t) const override { return all_.has_deadline(t); }
  [[nodiscard]] std::chrono::nanoseconds time_left(ThreadIndex t) const override {
    return all_.time_left(t);
  }
  [[nodiscard]] bool stall_outlasts(ThreadIndex t) const override { return all_.stall_outlasts(t); }
  [[nodiscard]] ThreadIndex next_deadline() const override { return all_.next_deadline(); }

 private:
  [[nodiscard]] bool is_hidden(ThreadIndex thread) const {
    return holds_.holds(thread) || (hides_waits_ && (thread == waiting_ || all_.waits(thread)));
  }

  const Threads& all_;
  const Holds& holds_;
  bool hides_waits_;
  ThreadIndex waiting_;
};

}  // namespace stressmin
