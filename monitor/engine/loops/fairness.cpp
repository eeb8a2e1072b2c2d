#include "monitor/engine/loops/fairness.hpp"

#include <algorithm>

#include "monitor/engine/loops/loop_prover.hpp"
#include "monitor/engine/loops/spin_detector.hpp"

namespace stressmin {
namespace {

/// A slice is long enough for a few operations of most tests.
constexpr std::uint64_t kSlice = 256;

constexpr std::uint64_t kLimitInAHurry = 512;
constexpr std::uint64_t kHighestGrownLimit = 1 << 20;
constexpr std::uint64_t kLongestLook = 1 << 16;

/// About the time for which a real scheduler lets a thread wait for a processor.
constexpr Instant kLongestRealWait = std::chrono::milliseconds(1);

/// A waiter may see so many notifies go to others, and two more for each of those others.
constexpr std::uint32_t kNotifiesMissed = 4;

}  // namespace

void Fairness::reset(std::uint64_t limit) { state_ = {.limit = limit}; }

void Fairness::note_switch(Thread& from, bool gave_way, std::uint64_t step, Instant now) {
  TurnState& turn = from.turn;
  turn.steps += step - std::exchange(state_.turn_began, step);
  turn.left_at = step;
  turn.left_when = now;
  if (gave_way || turn.steps - turn.steps_when_served >= kSlice) {
    turn.served_at = step;
    turn.steps_when_served = turn.steps;
  }
  if (state_.stage == Stage::idle || (state_.stage == Stage::serving && &from != state_.overdue))
    return;
  from.release_from(kPollFinder);
  state_.stage = &from == state_.overdue ? Stage::idle : Stage::leaving;
}

Fairness::Review Fairness::review(Thread& running, const RunView& view) {
  const std::uint64_t age = std::exchange(state_.ready_age, view.ready.age());
  state_.is_time_awaited = view.is_time_awaited;
  Review review;
  Thread* oldest = nullptr;
  for (Thread* thread : view.live) {
    if (thread == &running || !ReadySet::could_run_since(*thread, age)) continue;
    review.is_round_over &= thread->turn.served_at > state_.round_began;
    if (oldest == nullptr || thread->turn.left_at < oldest->turn.left_at) oldest = thread;
  }
  if (state_.stage == Stage::leaving && state_.overdue != oldest) state_.stage = Stage::idle;
  if (oldest == nullptr) return review;
  review.starves = view.now - oldest->turn.left_when >= kLongestRealWait;
  if (state_.stage != Stage::idle) return review;

  std::uint64_t limit = state_.limit;
  if (state_.has_lowest_limit || (view.is_time_awaited && running.polling)) limit = kLimitInAHurry;
  if (view.step - state_.last_imposed >= limit &&
      view.step - oldest->turn.left_at >=
          limit + (running.polling ? 0 : kSlice * view.live.size())) {
    state_.overdue = oldest;
    prepare_to_leave(running, limit, view.step);
  }
  return review;
}

void Fairness::prepare_to_leave(Thread& running, std::uint64_t limit, std::uint64_t step) {
  const std::uint64_t look = std::min(limit / 2, kLongestLook);
  if (step - state_.turn_began < limit / 2) {
    state_.stage = Stage::leaving;
    state_.stage_ends = step;
  } else if (std::exchange(state_.only_spun, false)) {
    // What looks like the head may lie inside a spin lock, which the others then wait for.
    state_.stage = Stage::approaching;
    state_.stage_ends = step + scramble(step) % kSlice;
    if ((running.loop_analyses & kWaitLearner) == 0) running.polling.reset();
  } else if (running.polling &&
             (look < 2 * running.polling->look || (running.loop_analyses & kWaitLearner) != 0)) {
    approach_or_leave(running, step);
  } else {
    // A short look may have seen only an inner loop.
    state_.stage = Stage::looking;
    state_.look = look;
    state_.stage_ends = step + look;
    finder_.begin(running);
  }
}

void Fairness::approach_or_leave(const Thread& running, std::uint64_t step) {
  state_.stage = running.polling ? Stage::approaching : Stage::leaving;
  state_.stage_ends = step + kSlice + (running.polling ? 4 * running.polling->lap : 0);
}

Thread* Fairness::impose(Thread& running, const Point& point, std::uint64_t step) {
  const bool can_serve = ReadySet::is_enabled(*state_.overdue);
  if (state_.stage == Stage::serving) {
    if (!point.gives_way() && step < state_.stage_ends) return &running;
    state_.only_spun = SpinDetector::spinning(running);
    state_.stage = Stage::idle;
    return nullptr;
  }
  if (point.gives_way()) return can_serve ? serve(running, step) : nullptr;
  if (state_.stage == Stage::looking) {
    if (step < state_.stage_ends) return &running;
    running.polling = finder_.finish(running);
    if (running.polling) running.polling->look = state_.look;
    approach_or_leave(running, step);
  }
  if (state_.stage == Stage::approaching) {
    if (can_serve && running.polling && loop_point_of(running) == running.polling->head) {
      running.polling->was_left = true;
      return serve(running, step);
    }
    if (step < state_.stage_ends) return &running;
    running.release_from(kWaitLearner);
    running.polling.reset();
    approach_or_leave(running, step);
  }
  const bool lets_it_unlock = running.holds_locks() && step < state_.stage_ends;
  return can_serve && !lets_it_unlock ? serve(running, step) : nullptr;
}

Thread* Fairness::serve(Thread& running, std::uint64_t step) {
  running.release_from(kPollFinder);
  state_.stage = Stage::serving;
  state_.stage_ends = step + kSlice;
  state_.last_imposed = step;
  state_.has_intervened = true;
  if (!state_.is_time_awaited && state_.limit < kHighestGrownLimit)
    state_.limit += state_.limit / 8;
  return state_.overdue;
}

Thread* Fairness::impose_waiter(std::span<Thread* const> waiters) {
  for (Thread* waiter : waiters) ++waiter->wait.passed_over;
  Thread* oldest = waiters.front();
  if (waiters.size() == 1 || oldest->wait.passed_over <= kNotifiesMissed + 2 * waiters.size())
    return nullptr;
  state_.has_intervened = true;
  return oldest;
}

}  // namespace stressmin
