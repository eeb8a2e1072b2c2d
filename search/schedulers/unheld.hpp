#pragma once

#include <algorithm>
#include <vector>

#include "replay/scheduler.hpp"

namespace stressmin {

/// The threads, without those that are held.
class Unheld final : public Threads {
 public:
  void look_at(const Threads& all) { all_ = &all; }
  void add_thread() { held_.push_back(0); }
  void set_held(ThreadIndex thread, bool held) {
    held_[thread] = held ? 1 : 0;
    ++changes_;
  }

  [[nodiscard]] bool enabled(ThreadIndex thread) const override {
    return held_[thread] == 0 && all_->enabled(thread);
  }

  [[nodiscard]] std::span<ThreadIndex> all_enabled() const override {
    const std::span<ThreadIndex> all = all_->all_enabled();
    return {all.begin(), std::remove_if(all.begin(), all.end(),
                                        [&](ThreadIndex thread) { return held_[thread] != 0; })};
  }

  [[nodiscard]] ThreadIndex other(std::uint64_t bits) const override {
    constexpr int kGuesses = 4;
    for (int guess = 0; guess < kGuesses; ++guess, bits = scramble(bits + 1)) {
      const ThreadIndex thread = all_->other(bits);
      if (thread == kNone || held_[thread] == 0) return thread;
    }
    std::span<ThreadIndex> free = all_enabled();
    free = {free.begin(), std::remove(free.begin(), free.end(), running())};
    return free.empty() ? kNone : free[scale(bits, static_cast<std::uint32_t>(free.size()))];
  }

  [[nodiscard]] std::uint64_t openings() const override { return all_->openings() + changes_; }

  [[nodiscard]] ThreadIndex next_in_line() const override {
    const ThreadIndex thread = all_->next_in_line();
    return thread == kNone || held_[thread] == 0 ? thread : other(0);
  }

  [[nodiscard]] ThreadIndex running() const override { return all_->running(); }
  [[nodiscard]] std::uint64_t steps_of(ThreadIndex t) const override { return all_->steps_of(t); }
  [[nodiscard]] std::uint64_t steps() const override { return all_->steps(); }
  [[nodiscard]] std::uint32_t count() const override { return all_->count(); }
  [[nodiscard]] bool finished(ThreadIndex t) const override { return all_->finished(t); }
  [[nodiscard]] const Operation& pending(ThreadIndex t) const override { return all_->pending(t); }
  [[nodiscard]] bool spinning(ThreadIndex t) const override { return all_->spinning(t); }
  [[nodiscard]] ThreadIndex blocker(ThreadIndex t) const override { return all_->blocker(t); }
  [[nodiscard]] bool has_deadline(ThreadIndex t) const override { return all_->has_deadline(t); }
  [[nodiscard]] std::chrono::nanoseconds time_left(ThreadIndex t) const override {
    return all_->time_left(t);
  }
  [[nodiscard]] ThreadIndex next_deadline() const override { return all_->next_deadline(); }

 private:
  const Threads* all_ = nullptr;
  std::vector<std::uint8_t> held_;
  std::uint64_t changes_ = 0;
};

}  // namespace stressmin
