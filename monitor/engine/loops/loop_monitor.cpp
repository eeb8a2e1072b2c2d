#include "monitor/engine/loops/loop_monitor.hpp"

#include <algorithm>
#include <bit>

namespace stressmin {
namespace {

constexpr std::uint32_t kShortestLook = 32;
constexpr std::uint32_t kLongestInterval = 8192;

/// Without optimization, a polling loop goes through hundreds of temporaries on its own stack,
/// which say nothing either way. So many of them cost a look as much as one other step.
constexpr std::uint32_t kTemporariesOfAStep = 8;

/// A thread that stays on its own stack for longer is computing, unless a proof says otherwise.
constexpr std::uint32_t kMostTemporaries = 1024;

constexpr std::uint64_t kStepsWorthAProof = 1024;

bool is_progress(const Thread& thread) {
  switch (const EventKind kind = thread.operation.kind) {
    case EventKind::arrive:
    case EventKind::exit:
    case EventKind::signal:
    case EventKind::kill:
    case EventKind::cancel:
    case EventKind::send: return true;
    // A `stress` thread has only so many calls, but a loop of the test's own may be polling.
    case EventKind::call_end: return thread.call.is_stress_body;
    default: return is_lifecycle(kind);
  }
}

/// Returns the memory that decides what the step gives. A lock that blocks gives nothing.
Word word_of(const Operation& operation) {
  const EventKind kind = operation.kind;
  const bool has_state =
      kind == EventKind::try_lock || kind == EventKind::acquire || kind == EventKind::release;
  const std::uint32_t size = accesses_memory(kind) ? operation.size : has_state ? sizeof(int) : 0;
  Word word{.address = operation.address,
            .size = static_cast<std::uint8_t>(std::bit_floor(std::min(size, 8U)))};
  word.value = word.now();
  return word;
}

std::uint64_t allowance_of(const Loop& loop) {
  return std::uint64_t{kTemporariesOfAStep} * kShortestLook << std::countr_zero(loop.looks);
}

std::uint32_t doubled(const Loop& loop) { return std::min(2 * loop.interval, kLongestInterval); }

}  // namespace

void LoopMonitor::begin_run(const Plan& plan) {
  pacing_ = &plan.scenario.pacing;
  // Each step of a spin is one more to enumerate or to show, so the default schedule looks sooner.
  first_interval_ = pacing_->is_default() ? 1 : kShortestLook;
  spun_ = 0;
  prover.reset(plan.limits.standstill);
  known_waits.reset(pacing_->waits);
  waiting.reset();
}

LoopStatus LoopMonitor::examine(Thread& self, bool can_continue, std::uint64_t events,
                                std::uint64_t steps) {
  Loop& loop = self.loop;
  LoopStatus status;
  // The step has its stack hash only if its place was armed before the look.
  const bool may_be_poll = can_continue && known_waits.may_be_poll(self);
  if (loop.steps_to_look != 0) {
    --loop.steps_to_look;
  } else {
    if (loop.head) known_waits.follow(self);
    const bool has_spun = loop.spins();
    const Finding finding = note_step(self);
    loop.lap.sleeps |= !can_continue && !takes_lock(self.operation.kind);
    if (finding == Finding::repeat) {
      status = examine_repeat(self, can_continue, steps);
    } else {
      note_change(self, finding, has_spun);
    }
  }
  if (!status.waits && may_be_poll) {
    const KnownWaits::Evidence evidence = known_waits.is_waiting(self, events);
    status.waits = evidence != KnownWaits::Evidence::none;
    status.is_fact = evidence == KnownWaits::Evidence::given;
    loop.look.polled.clear();
  }
  return status;
}

void LoopMonitor::note_change(Thread& self, Finding finding, bool has_spun) {
  Loop& loop = self.loop;
  const bool is_over = has_spun || finding == Finding::work || loop.cost > allowance_of(loop);
  if (!is_over || loop.is_followed()) return note_news(loop);
  if (has_spun && (loop.lap.yield_places & loop.familiar_yields) == 0) {
    // It may well wait again at once, for the next value, and no familiar yield would show that.
    end_look(loop, first_interval_);
    loop.steps_to_look = 0;
    return;
  }
  // The next call of a `stress` thread may wait as well as the first.
  const bool ends_a_call =
      !has_spun && finding == Finding::work && self.operation.kind == EventKind::call_end;
  end_look(loop, std::min(doubled(loop),
                          ends_a_call ? Loop::kRepeats * first_interval_ : kLongestInterval));
}

LoopMonitor::Finding LoopMonitor::note_step(Thread& self) {
  Loop& loop = self.loop;
  const Operation& operation = self.operation;
  if (loop.length++ == 0) {
    ++loop.looks;
    loop.took_input = false;
  }
  if (const std::uint32_t last = std::exchange(loop.last_write, kNone);
      last != kNone && loop.look.steps[last].word.has_changed()) {
    loop.lap.changes_memory = loop.look.steps[last].writes = true;
    // Few waits make a plain write, so in a search only the longer looks go on after one.
    if (loop.look.steps[last].point.kind == EventKind::write && !pacing_->is_default() &&
        loop.looks % Loop::kRepeats != 0 && !loop.is_followed())
      return Finding::work;
  }
  if (is_progress(self)) return Finding::work;

  const bool is_temporary =
      is_plain_access(operation.kind) && self.stack.contains(operation.address);
  loop.cost += is_temporary ? 1 : kTemporariesOfAStep;
  loop.writes_own_stack |= is_temporary && operation.kind == EventKind::write;
  const bool says_nothing = is_temporary && loop.writes_own_stack;
  loop.temporaries = says_nothing ? loop.temporaries + 1 : 0;
  if (loop.temporaries == kMostTemporaries) loop.lap.polls = 0;
  // What a write finds in a fresh frame is the runtime's litter, which no run may depend on.
  if (is_temporary && operation.kind == EventKind::write) return Finding::repeat;

  LoopStep* step = loop.look.enter(loop_point_of(self));
  if (step == nullptr) return Finding::work;
  const Word word = word_of(operation);
  const bool has_changed = std::exchange(step->word, word).value != word.value && step->passes > 0;
  const std::uint64_t last_pass = std::exchange(step->last_pass, loop.length);
  if (says_nothing) {
    ++step->passes;
    return Finding::repeat;
  }
  if (!only_reads(operation.kind) && word.size != 0)
    loop.last_write = static_cast<std::uint32_t>(step - loop.look.steps.data());
  if (step->passes++ == 0) {
    step->is_guarded = self.count_locks() > 0;
    return Finding::news;
  }
  step->has_changed |= has_changed;
  if (has_changed) return last_pass > loop.resumed_at ? Finding::work : Finding::news;

  step->shortest_lap = std::min(step->shortest_lap, loop.length - last_pass);
  step->longest_lap = std::max(step->longest_lap, loop.length - last_pass);
  if (last_pass <= loop.lap.began) ++loop.lap.distinct;
  note_repeat(self, *step);
  if (step->stack_hash == StackHash::any && loop.has_head(Head::Phase::sought))
    step->stack_hash = resolver_.locate(self).stack_hash;
  return Finding::repeat;
}

void LoopMonitor::note_repeat(Thread& self, const LoopStep& step) {
  Lap& lap = self.loop.lap;
  const EventKind kind = step.point.kind;
  lap.polls += lap.polls < UINT32_MAX ? 1 : 0;
  lap.locks = std::min(lap.locks, self.count_locks());
  lap.yields |= kind == EventKind::yield || kind == EventKind::sleep || kind == EventKind::wait;
  lap.yield_places |= kind == EventKind::yield ? bit_of_place(self) : 0;
  lap.unlocks |= kind == EventKind::unlock;
  lap.tries_locks |= kind == EventKind::try_lock;
  lap.calls_engine |= !can_be_leaf(kind);
}

void LoopMonitor::note_news(Loop& loop) {
  loop.lap = {.began = loop.length};
  if (loop.proof.next_try != 0) loop.proof = {};
  loop.budget = 0;
  loop.has_waited = loop.took_input = false;
  prover.note_news();
}

void LoopMonitor::end_look(Loop& loop, std::uint32_t interval) {
  loop.steps_to_look = loop.interval = interval;
  loop.length = loop.cost = loop.resumed_at = 0;
  loop.temporaries = 0;
  loop.last_write = kNone;
  loop.writes_own_stack = false;
  loop.look.steps.clear();
  note_news(loop);
}

void LoopMonitor::note_progress(Thread& thread) {
  Loop& loop = thread.loop;
  if (loop.is_waiting) waiting.remove(thread);
  if (loop.length != 0) loop.is_followed() ? note_news(loop) : end_look(loop, doubled(loop));
}

void LoopMonitor::seek_head(Thread& thread, std::uint64_t steps) {
  Loop& loop = thread.loop;
  if (!loop.spins()) end_look(loop, loop.interval);
  loop.steps_to_look = 0;
  loop.head = std::make_shared<Head>(Head{.look = steps});
}

LoopStatus LoopMonitor::examine_repeat(Thread& self, bool can_continue, std::uint64_t steps) {
  Loop& loop = self.loop;
  const std::uint64_t quiet = loop.length - loop.lap.began;
  const bool may_be_circle = loop.is_idle() || quiet >= kMostTemporaries;
  if (!may_be_circle && !loop.circles()) {
    // A look that has begun to repeat itself may go on for somewhat longer.
    const std::uint64_t allowance = allowance_of(loop) * (loop.lap.polls > 0 ? 4 : 1);
    if (loop.cost > allowance && !loop.is_followed()) end_look(loop, doubled(loop));
    return {};
  }

  // Unless the limit is 0, spins may also take a share of the run, so that late ones can run out.
  const std::uint64_t limit = pacing_->spin_limit + (pacing_->spin_limit == 0 ? 0 : steps / 16);
  const bool takes_hint = spun_ >= limit && loop.spins();
  if (quiet >= loop.proof.next_try && !loop.circles()) {
    loop.proof.next_try = 4 * quiet;
    // A proof is spared where a hint will soon do.
    const Thread* other = ready_.longest_waiting(0);
    if (other == nullptr || other->loop.spins() || !loop.spins() ||
        limit > spun_ + kStepsWorthAProof)
      prover.attempt(self);
  }
  LoopStatus status{.conclusion = prover.examine(self, can_continue, steps)};
  const bool is_proving = loop.proof.is_in_progress;
  if (loop.circles() || takes_hint) {
    status.waits = can_continue && !is_proving && may_wait(self, steps);
    status.is_fact = loop.circles();
  } else if (is_proving || (loop.spins() && loop.lap.calls_engine) || loop.is_followed()) {
    ++spun_;
  } else {
    spun_ += loop.spins() ? doubled(loop) : 0;
    end_look(loop, doubled(loop));
  }
  return status;
}

bool LoopMonitor::may_wait(Thread& self, std::uint64_t steps) {
  Loop& loop = self.loop;
  if (loop.budget > 0) {
    --loop.budget;
    return false;
  }
  if (loop.lap.sleeps || self.count_locks() > loop.lap.locks) return false;
  // It has waited in vain, so its loop may be finite. That has to be able to run out.
  if (std::exchange(loop.has_waited, false) && !loop.circles()) {
    if (loop.lap.calls_engine || loop.is_followed()) {
      loop.budget = loop.interval = doubled(loop);
    } else {
      end_look(loop, doubled(loop));
    }
    return false;
  }
  if (!WaitingThreads::list_polled_words(self)) return false;
  loop.has_waited = true;
  loop.familiar_yields |= loop.lap.yield_places;
  const std::uint64_t lap = std::max<std::uint64_t>(loop.proof.period, 2 * loop.lap.distinct + 1);
  // A thread that polls under a spin lock must not be left holding it every time.
  loop.budget = lap + (loop.lap.changes_memory ? scramble(steps) % lap : 0);
  return true;
}

}  // namespace stressmin
