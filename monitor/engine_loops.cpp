// What the engine does about loops and long runs: every thousand steps, and at each step of a
// thread that may be waiting.

#include <algorithm>

#include "monitor/cpu.hpp"
#include "monitor/engine.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kStepsPerReview = 512;
constexpr std::uint64_t kSilentStepsPerReview = 4096;

/// A run that has to be cut after some events is also cut after so many steps that are none.
constexpr std::uint64_t kMostSilentSteps = 1'000'000'000;

/// Without optimization, one lap of a polling loop has hundreds of steps, and a proof takes six.
constexpr std::uint64_t kLeastAllowance = 4096;

/// Some circles give no hint, since they write or have very many steps. So the running thread is
/// tried at ever longer intervals too, for this share of the steps so far.
constexpr std::uint64_t kFirstBlindProof = 1 << 14;
constexpr std::uint64_t kShareOfABlindProof = 64;
constexpr std::uint64_t kLargestAllowance = 1 << 20;

/// A strategy hands a long run to its sequel when it has made so many switches or steps.
constexpr std::uint64_t kSwitchesOfAStrategy = 1 << 15;
constexpr std::uint64_t kStepsOfAStrategy = 1 << 21;

}  // namespace

Engine::Standing Engine::examine_loops(Thread& self) {
  SpinWatch::Presumption presumption = SpinWatch::Presumption::none;
  if (spin_.is_suspicious()) {
    presumption = spin_.examine(self, {live_, clock_.sleepers(), ready_, unseen_memory_});
    SpinState& spin = self.spin;
    if (SpinWatch::spinning(self) && spin.repeats >= spin.next_proof &&
        self.circle.phase == Circle::Phase::idle) {
      spin.next_proof = std::max(spin.repeats, 4 * spin.repeats);
      LoopProver::attempt(self, std::min(kLeastAllowance + spin.repeats, kLargestAllowance), true);
    }
  }
  if ((self.examiners & kLoopProver) != 0) prover_.examine(self, live_);
  if ((self.examiners & kWaitLearner) != 0) learner_.examine(self);

  LoopProver::Verdict verdict;
  if (prover_.is_settled(self) && (self.circle.position == 0 || !current_can_continue_))
    verdict = prover_.conclude(
        self, {live_, clock_.sleepers(), totals_.events + silent_steps_, spin_.stall_limit()});
  if (verdict.livelock || presumption == SpinWatch::Presumption::livelock) {
    if (self.silent) announce(self);
    report_hang(FailureKind::livelock, !verdict.livelock || verdict.is_presumed);
  }
  if (narrator_ && (verdict.is_near || presumption == SpinWatch::Presumption::near)) {
    narrator_->keeper().keep_ending(totals_.events);
    next_stop_ = next_plain_stop_ = 0;
  }
  if (prover_.waits(self, fairness_.turn_began())) return {verdict.due, true, true};
  const WaitLearner::Knowledge known = learner_.may_be_poll(self)
                                           ? learner_.is_waiting(self, totals_.events)
                                           : WaitLearner::Knowledge::none;
  // What a short turn has shown may be a bounded spin, which would have ended by itself.
  const bool is_fact = known == WaitLearner::Knowledge::given ||
                       (known == WaitLearner::Knowledge::learned_in_this_run &&
                        plan_->scenario.pacing.turn >= Pacing::kLongTurn);
  return {verdict.due, known != WaitLearner::Knowledge::none, is_fact};
}

void Engine::examine_step(Thread& self, std::uint64_t value, std::size_t size, std::uint8_t flags) {
  const Operation& operation = self.operation;
  std::uint64_t input = value;
  bool changes_memory = false;
  switch (operation.kind) {
    case EventKind::read:
      input = cpu::peek(operation.address, std::max<std::size_t>(size, 1));
      break;
    case EventKind::write: changes_memory = !self.stack.contains(operation.address); break;
    case EventKind::atomic_update: {
      const std::uint64_t mask = size % 8 == 0 ? UINT64_MAX : (std::uint64_t{1} << 8 * size) - 1;
      const std::uint64_t old = self.spin.overwritten >> operation.address % 8 * 8 & mask;
      changes_memory = (flags & kFailed) == 0 && old != value;
      if (changes_memory) input = mix(old, value);
      break;
    }
    case EventKind::atomic_store:
    case EventKind::notify:
    case EventKind::notify_all:
    case EventKind::acquire:
    case EventKind::release:
    case EventKind::free:
    case EventKind::send: changes_memory = true; break;
    default: break;
  }
  if ((self.examiners & kLoopProver) != 0) prover_.note(self, input, changes_memory);
  if ((self.examiners & kPollFinder) != 0)
    fairness_.finder().note(self, totals_.events, input, size, changes_memory);
}

void Engine::reach_stop(Thread& self) {
  if (totals_.events >= plan_->limits.events) end(Ending::cut);
  if (totals_.events >= next_review_) review(self);
  if (narrator_) follow_windows(self);
  plan_next_stop();
}

void Engine::plan_next_stop() {
  next_stop_ = std::min(next_review_, plan_->limits.events);
  if (narrator_) next_stop_ = std::min(next_stop_, narrator_->keeper().next_edge(totals_.events));
  if (fairness_.is_active()) next_stop_ = 0;
  next_plain_stop_ = learner_.needs_plain_reads() || scheduler_->wants_sites() ? 0 : next_stop_;
}

void Engine::review(Thread& self) {
  next_review_ = totals_.events + std::max<std::uint64_t>(kStepsPerReview, 4 * live_.size());
  vitals_.totals = totals_;
  if (vitals_.must_stop.load(std::memory_order_relaxed)) stop();
  const Fairness::Review review =
      fairness_.review(self, {live_, ready_, totals_.events, clock_.now(), clock_.is_awaited()});
  clock_.set_held(review.starves);
  if (review.is_round_over) {
    fairness_.begin_round(totals_.events);
    clock_.end_round(totals_.events + silent_steps_, spin_.everyone_spins());
  }
  try_proof_if_due(self);
  if (watcher_ != nullptr && watcher_->is_full()) {
    watcher_ = nullptr;
    adopt(*scheduler_);
  }
  const bool is_long = totals_.events >= kStepsOfAStrategy ||
                       (totals_.events >= kShortRun && totals_.switches >= kSwitchesOfAStrategy);
  if (is_long && !std::exchange(has_asked_for_sequel_, true)) {
    sequel_ = scheduler_->sequel();
    if (sequel_) adopt(*sequel_);
  }
}

void Engine::review_silence(Thread& self) {
  next_silent_review_ = silent_steps_ + kSilentStepsPerReview;
  if (vitals_.must_stop.load(std::memory_order_relaxed)) stop();
  if (plan_->limits.events != kUnlimited &&
      silent_steps_ > std::max(kMostSilentSteps, plan_->limits.events))
    end(Ending::cut);
  if (is_alone()) {
    clock_.set_held(false);
    try_proof_if_due(self);
  }
  if (is_alone() || self.operation.kind == EventKind::clock)
    clock_.end_round(totals_.events + silent_steps_, spin_.everyone_spins());
}

void Engine::try_proof_if_due(Thread& self) {
  const std::uint64_t steps = totals_.events + silent_steps_;
  if (steps < std::max(next_proof_, kFirstBlindProof) || self.circle.phase != Circle::Phase::idle)
    return;
  next_proof_ = steps + steps / 2;
  LoopProver::attempt(
      self, std::min(kLeastAllowance + steps / kShareOfABlindProof, kLargestAllowance), false);
}

void Engine::adopt(Scheduler& scheduler) {
  scheduler_ = &scheduler;
  spots_everything_ = watcher_ != nullptr || scheduler.wants_spots();
  spots_accesses_ = spots_everything_ || scheduler.sifts();
  spots_everything_ |= wants_signature_;
  update_audience();
}

}  // namespace stressmin
