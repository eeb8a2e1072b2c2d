#include "monitor/engine/loops/fairness.hpp"

#include <algorithm>
#include <bit>

namespace stressmin {
namespace {

/// A slice is long enough for a few operations of most tests.
constexpr std::uint64_t kSlice = 256;

constexpr std::uint64_t kLimitInAHurry = 512;
constexpr std::uint64_t kHighestGrownLimit = 1 << 20;
constexpr std::uint64_t kStepsPerSoughtStep = 32;

/// A waiter may see so many notifies go to others, and two more for each of those others.
constexpr std::uint32_t kNotifiesMissed = 4;

}  // namespace

void Fairness::reset(const Pacing& pacing) {
  // A search loses little if it misses a head, so it spends only a share of its steps on those.
  state_ = {.limit = pacing.starvation_limit, .saves_looks = !pacing.is_default()};
}

void Fairness::stop_seeking(Thread& thread) {
  if (thread.loop.has_head(Head::Phase::sought)) thread.loop.head.reset();
}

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
  stop_seeking(from);
  state_.stage = &from == state_.overdue ? Stage::idle : Stage::leaving;
}

Fairness::Review Fairness::review(Thread& running, const RunView& view) {
  const std::uint64_t age = std::exchange(state_.ready_age, view.ready.age());
  state_.is_time_awaited = view.is_time_awaited;
  Review review;
  Thread* oldest = nullptr;
  for (Thread* thread : view.live) {
    if (thread == &running || thread->loop.is_waiting || !ReadySet::could_run_since(*thread, age))
      continue;
    review.is_round_over &= thread->turn.served_at > state_.round_began;
    if (oldest == nullptr || thread->turn.left_at < oldest->turn.left_at) oldest = thread;
  }
  if (state_.stage == Stage::leaving && state_.overdue != oldest) state_.stage = Stage::idle;
  if (oldest == nullptr) return review;
  review.starves = view.now - oldest->turn.left_when >= Clock::kLongestRealWait;
  if (state_.stage != Stage::idle) return review;

  std::uint64_t limit = state_.limit;
  if (state_.has_lowest_limit || (view.is_time_awaited && running.loop.head))
    limit = kLimitInAHurry;
  if (view.step - state_.last_imposed >= limit &&
      view.step - oldest->turn.left_at >=
          limit + (running.loop.head ? 0 : kSlice * view.live.size())) {
    state_.overdue = oldest;
    prepare_to_leave(running, limit, view.step);
  }
  return review;
}

void Fairness::prepare_to_leave(Thread& running, std::uint64_t limit, std::uint64_t step) {
  const std::uint64_t look = std::min(limit / 2, Pacing::kLongStarvation / 2);
  Loop& loop = running.loop;
  const bool is_on_trial = loop.has_head(Head::Phase::on_trial);
  if (step - state_.turn_began < limit / 2) {
    state_.stage = Stage::leaving;
    state_.stage_ends = step;
  } else if (std::exchange(state_.only_spun, false)) {
    // What looks like the head may lie inside a spin lock, which the others then wait for.
    state_.stage = Stage::approaching;
    state_.stage_ends = step + scramble(step) % kSlice;
    if (!is_on_trial) loop.head.reset();
  } else if ((state_.saves_looks && state_.sought > step / kStepsPerSoughtStep) ||
             (loop.head ? look < 2 * loop.head->look || is_on_trial
                        : !std::has_single_bit(++loop.vain_turns))) {
    approach_or_leave(running, step);
  } else {
    // A short look may have seen only an inner loop.
    state_.stage = Stage::looking;
    state_.stage_ends = step + look;
    state_.sought += look;
    loops_.seek_head(running, look);
  }
}

void Fairness::approach_or_leave(const Thread& running, std::uint64_t step) {
  state_.stage = running.loop.head ? Stage::approaching : Stage::leaving;
  state_.stage_ends = step + kSlice + (running.loop.head ? 4 * running.loop.head->lap : 0);
}

Thread* Fairness::impose(Thread& running, const Point& point, std::uint64_t step) {
  const bool can_serve = ReadySet::is_enabled(*state_.overdue);
  if (state_.stage == Stage::serving) {
    if (!point.gives_way() && step < state_.stage_ends) return &running;
    state_.only_spun = running.loop.spins();
    state_.stage = Stage::idle;
    return nullptr;
  }
  if (point.gives_way()) return can_serve ? serve(running, step) : nullptr;
  if (state_.stage == Stage::looking) {
    if (step < state_.stage_ends) return &running;
    find_head(running);
    if (running.loop.head) running.loop.vain_turns = 0;
    approach_or_leave(running, step);
  }
  if (state_.stage == Stage::approaching) {
    if (can_serve && running.loop.head && loop_point_of(running) == running.loop.head->point) {
      running.loop.head->phase = Head::Phase::left;
      return serve(running, step);
    }
    if (step < state_.stage_ends) return &running;
    running.loop.head.reset();
    approach_or_leave(running, step);
  }
  const bool lets_it_unlock = running.holds_locks() && step < state_.stage_ends;
  return can_serve && !lets_it_unlock ? serve(running, step) : nullptr;
}

Thread* Fairness::serve(Thread& running, std::uint64_t step) {
  stop_seeking(running);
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
