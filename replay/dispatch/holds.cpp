#include "replay/dispatch/holds.hpp"

#include <algorithm>
#include <utility>

#include "replay/conflict.hpp"

namespace stressmin {
namespace {

/// A hold ends once the other threads have waited or slept so often.
constexpr std::uint32_t kMostIdleDecisions = 64;
constexpr std::uint64_t kLongestConstraintHold = 1 << 16;

ThreadIndex next_to_outlast(const Threads& threads) {
  const ThreadIndex sleeper = threads.next_deadline();
  return sleeper != kNone && threads.stall_outlasts(sleeper) ? sleeper : kNone;
}

}  // namespace

void Holds::release_where(auto is_due) {
  std::erase_if(held_, [&](Held& held) {
    if (!is_due(held)) return false;
    if (held.rule != nullptr) --held.rule->holding;
    awaiting_conflict_ -= held.awaits_conflict ? 1 : 0;
    is_held_[held.thread] = 0;
    idle_decisions_ = 0;
    ++changes_;
    return true;
  });
}

void Holds::constrain(std::span<const Constraint> constraints) {
  release_where([](const Held& /*any*/) { return true; });
  trackers_.clear();
  for (const Constraint& constraint : constraints) trackers_.emplace_back(constraint);
  excused_ = kNone;
}

void Holds::adopt(const Terms& terms, std::uint64_t step) {
  release_where([](const Held& held) { return held.rule != nullptr; });
  terms_ = &terms;
  rules_.clear();
  for (const Hold& hold : terms.holds) {
    const Hold::Start& start = hold.start;
    const std::uint64_t since = start.at == LocationId::none && !start.follows ? step : 0;
    rules_.push_back(
        {&hold, start.at, since + start.arrivals_to_skip, start.times, !start.follows});
  }
  has_absences_ = std::ranges::any_of(
      terms.holds, [](const Hold& hold) { return hold.release.absence != kUnlimited; });
  counts_steps_ = std::ranges::count(rules_, LocationId::none, &Rule::at) > 0;
  tail_ = terms.tail;
  ends_at_ = terms.last_start + std::min(step, kUnlimited - terms.last_start);
  favour = {};
}

std::uint64_t Holds::due_step() const {
  if (follows_every_step() || is_any_constrained()) return 0;
  if (!counts_steps_) return ends_at_;
  std::uint64_t due = ends_at_;
  for (const Rule& rule : rules_) {
    if (rule.at == LocationId::none && rule.is_open && rule.times_left > 0)
      due = std::min(due, rule.next);
  }
  return due;
}

void Holds::arrive(const Point& point, const Threads& threads, bool may_begin) {
  for (ConstraintTracker& tracker : trackers_)
    tracker.note_pending(point.thread, threads.pending(point.thread));
  if (!held_.empty()) end_if_due(point, threads);
  if (!may_begin) return;
  const Operation& step = threads.pending(point.thread);
  for (Rule& rule : rules_) {
    if ((rule.at == LocationId::none || step.is_at(rule.at)) && rule.is_open &&
        rule.times_left > 0 && !holds(point.thread))
      begin_if_due(rule, point, threads);
  }
}

void Holds::begin_if_due(Rule& rule, const Point& point, const Threads& threads) {
  const Hold::Start& start = rule.hold->start;
  const bool has_place = start.at != LocationId::none;
  if ((start.thread && start.thread != threads.key_of(point.thread)) ||
      threads.steps() < start.from_step)
    return;
  const std::uint64_t arrival = has_place ? rule.arrivals++ : threads.steps();
  if (arrival < rule.next || (rule.holding > 0 && !start.takes_several)) return;
  // A hold that would delay nothing is kept for a later arrival.
  const Hold::Release& release = rule.hold->release;
  const bool awaits_a_pass = release.until != LocationId::none || release.ends_at_conflict;
  if (!awaits_a_pass &&
      (point.gives_way() || (threads.other(0) == kNone && next_to_outlast(threads) == kNone)))
    return;

  rule.next = arrival + start.period;
  --rule.times_left;
  if (start.follows) {
    release_where([&](const Held& held) {
      if (held.rule != &rule - 1) return false;
      if (start.goes_back) favour = {held.thread, 0, 1};
      return true;
    });
  }
  hold(point.thread, &rule, threads);
  if (&rule == &rules_.back()) {
    ends_at_ = kUnlimited;
  } else if (Rule& next = *(&rule + 1); !std::exchange(next.is_open, true)) {
    if (next.hold->start.at == LocationId::none) next.next += threads.steps();
  }
}

void Holds::end_if_due(const Point& point, const Threads& threads) {
  idle_decisions_ += point.can_continue && point.gives_way() ? 1 : 0;
  const Held oldest = held_.front();
  if (idle_decisions_ > kMostIdleDecisions ||
      (oldest.rule == nullptr && threads.steps() - oldest.since > kLongestConstraintHold))
    excused_ = oldest.thread;
  if (!has_constraints() && (!point.gives_way() || (!has_absences_ && excused_ == kNone))) return;
  release_where([&](const Held& held) {
    if (held.rule == nullptr) return !is_forbidden(held.thread, threads);
    const Hold::Release& release = held.rule->hold->release;
    const std::uint64_t absence =
        point.can_continue ? release.absence : release.absence_while_others_block;
    if (held.thread != excused_ && (!point.gives_way() || threads.steps() - held.since < absence))
      return false;
    if (release.turn > 0) favour = {held.thread, 0, release.turn};
    return true;
  });
}

ThreadIndex Holds::insider_to_run(const Point& point, const Threads& threads) const {
  if (!is_any_constrained()) return kNone;
  for (const ConstraintTracker& tracker : trackers_) {
    for (const ThreadIndex insider : tracker.insiders()) {
      const bool can_run = insider == point.thread
                               ? !point.gives_way()
                               : threads.enabled(insider) && !threads.spinning(insider);
      if (can_run && !is_forbidden(insider, threads)) return insider;
    }
  }
  return kNone;
}

ThreadIndex Holds::put_off(ThreadIndex thread, const Threads& threads) {
  for (ConstraintTracker& tracker : trackers_)
    tracker.note_pending(threads.running(), threads.pending(threads.running()));
  if (!threads.enabled(thread) || !is_forbidden(thread, threads)) return thread;
  for (const ConstraintTracker& tracker : trackers_) {
    for (const ThreadIndex insider : tracker.insiders()) {
      if (insider == thread || !threads.enabled(insider) || ++idle_decisions_ > kMostIdleDecisions)
        continue;
      if (!holds(thread)) hold(thread, nullptr, threads);
      favour = {thread, 0, 1};
      return insider;
    }
  }
  return thread;
}

bool Holds::stop(ThreadIndex thread, const Threads& threads) {
  if (!has_constraints() || holds(thread) || !threads.enabled(thread) ||
      !is_forbidden(thread, threads))
    return false;
  hold(thread, nullptr, threads);
  if (follows_every_step()) favour = {thread, 0, 1};
  return true;
}

ThreadIndex Holds::sleeper_to_outlast(const Threads& threads) const {
  const ThreadIndex sleeper = next_to_outlast(threads);
  const auto is_delayed = [&](const Held& each) {
    return each.rule != nullptr && threads.enabled(each.thread);
  };
  return sleeper != kNone && std::ranges::any_of(held_, is_delayed) ? sleeper : kNone;
}

ThreadIndex Holds::give_up_one(const Threads& threads) {
  const Held* held = nullptr;
  for (const Held& each : held_) {
    if (each.rule == nullptr || !threads.enabled(each.thread)) continue;
    if (held == nullptr || each.rule->hold->release.rank < held->rule->hold->release.rank)
      held = &each;
    if (held->rule->hold->release.rank == 0) break;
  }
  if (held == nullptr) return kNone;
  const ThreadIndex thread = held->thread;
  release_where([&](const Held& each) { return each.thread == thread; });
  return thread;
}

ThreadIndex Holds::end_standstill(const Threads& threads) {
  const auto held =
      std::ranges::find_if(held_, [&](const Held& each) { return threads.enabled(each.thread); });
  if (held == held_.end()) return kNone;
  // The step that a constraint waits for may lie further round a waiting loop, or after a sleep.
  const std::span<const ThreadIndex> enabled = threads.all_enabled();
  const auto is_inside = [&](ThreadIndex thread) {
    return !holds(thread) && std::ranges::any_of(trackers_, [&](const ConstraintTracker& each) {
      return std::ranges::count(each.insiders(), thread) > 0;
    });
  };
  const auto insider = std::ranges::find_if(enabled, is_inside);
  const ThreadIndex other = insider != enabled.end() ? *insider : threads.next_deadline();
  return other == kNone || ++idle_decisions_ > kMostIdleDecisions ? held->thread : other;
}

void Holds::note_step(ThreadIndex thread, const Threads& threads) {
  if (thread == excused_) excused_ = kNone;
  if (thread == favour.thread) favour = {};
  if (holds(thread)) release_where([&](const Held& held) { return held.thread == thread; });
  if (!held_.empty()) note_passing(thread, threads);
  if (held_.empty() && tail_ != kUnlimited && ends_at_ == kUnlimited)
    ends_at_ = threads.steps() + tail_;
  if (!has_constraints() || !threads.enabled(thread)) return;  // Its deadline comes first.
  for (ConstraintTracker& tracker : trackers_)
    tracker.note_step(thread, threads.key_of(thread), threads.pending(thread));
}

bool Holds::is_pass(const Held& held, const Operation& step, const Threads& threads) const {
  const Hold::Release& release = held.rule->hold->release;
  const Operation& waiting = threads.pending(held.thread);
  if (release.ends_at_conflict) {
    return step.address != 0 && conflict(footprint_of(waiting), footprint_of(step)) &&
           !terms_->hides(step);
  }
  return release.until != LocationId::none && step.is_at(release.until) &&
         (!release.needs_same_object || waiting.address == step.address ||
          accesses_memory(waiting.kind) != accesses_memory(step.kind));
}

void Holds::note_passing(ThreadIndex thread, const Threads& threads) {
  const Operation& step = threads.pending(thread);
  const auto is_passed = [&](const Rule& rule) {
    const LocationId until = rule.hold->release.until;
    return rule.holding > 0 && until != LocationId::none && step.is_at(until);
  };
  if (!awaits_conflict() && std::ranges::none_of(rules_, is_passed)) return;
  release_where([&](Held& held) {
    if (held.rule == nullptr || !is_pass(held, step, threads)) return false;
    const Hold::Release& release = held.rule->hold->release;
    if (++held.passes < release.passes) return false;
    if (release.turn == 0 || favour.thread != kNone) return true;
    favour = {held.thread,
              release.delay,
              release.turn,
              release.is_undisturbed,
              release.second_turn == 0 ? kNone : thread,
              release.second_turn};
    return true;
  });
}

bool Holds::is_any_constrained() const {
  return has_constraints() && std::ranges::count(held_, nullptr, &Held::rule) > 0;
}

bool Holds::is_forbidden(ThreadIndex thread, const Threads& threads) const {
  return thread != excused_ && std::ranges::any_of(trackers_, [&](const ConstraintTracker& each) {
           return each.forbids(thread, threads.key_of(thread), threads.pending(thread));
         });
}

void Holds::hold(ThreadIndex thread, Rule* rule, const Threads& threads) {
  if (rule != nullptr) ++rule->holding;
  const bool awaits_conflict = rule != nullptr && rule->hold->release.ends_at_conflict;
  awaiting_conflict_ += awaits_conflict ? 1 : 0;
  held_.push_back({thread, rule, threads.steps(), awaits_conflict});
  is_held_.resize(std::max<std::size_t>(is_held_.size(), thread + 1));
  is_held_[thread] = 1;
  ++changes_;
}

}  // namespace stressmin
