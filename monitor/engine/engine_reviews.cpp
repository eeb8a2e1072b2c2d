// This file has the work that the engine does only now and then: a review every few hundred steps,
// and a closer look at each step of a thread that may be waiting.

#include <algorithm>

#include "monitor/engine/engine.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kStepsPerReview = 512;
constexpr std::uint64_t kSilentStepsPerReview = 4096;
/// A run that has to be cut after some events is also cut after so many silent steps.
constexpr std::uint64_t kMostSilentSteps = 1'000'000'000;

/// Once all threads are joined, a test checks their results. What it does after so many silent
/// steps, and one more for each event of the threads, is its *tail*.
constexpr std::uint64_t kStepsOfACheck = 64;

/// A strategy hands a long run on when it has made so many switches or steps.
constexpr std::uint64_t kSwitchesOfAStrategy = 1 << 15;
constexpr std::uint64_t kStepsOfAStrategy = 1 << 21;

}  // namespace

LoopStatus Engine::look_at_loop(Thread& self) {
  const LoopStatus loop =
      run_.loops.examine(self, run_.current_can_continue, run_.totals.events, run_.all_steps());
  const LoopProver::Conclusion& conclusion = loop.conclusion;
  if (conclusion.is_livelock && run_.process_model != nullptr &&
      run_.process_model->await_change()) {
    take_signals_in_step(self);
    return {};
  }
  if (conclusion.is_livelock) {
    if (self.is_silent()) announce(self);
    endings_.report_hang(FailureKind::livelock, conclusion.is_presumed);
  }
  if (recording_.is_active() && conclusion.is_near) {
    recorder()->keeper().keep_ending(run_.totals.events);
    stop_at_next_step();
  }
  return loop;
}

void Engine::review(Thread& self) {
  // The steps of the set-up are kept in memory, so it must not go on for ever.
  if (run_.totals.events >= kShortRun) end_set_up();
  if (run_.totals.events >= run_.due.cut) endings_.cut();
  if (run_.totals.events >= run_.due.periodic_review) review_periodically(self);
  if (run_.totals.events >= run_.dispatcher.terms().hands_on_at) {
    if (brancher_ != nullptr) brancher_->branch();
    hand_on();
  }
  run_.due.next_review =
      std::min({run_.due.periodic_review, run_.due.cut, run_.dispatcher.terms().hands_on_at});
  if (recording_.is_active() && set_up_.is_over()) {
    recording_.follow_kept_spans(self);
    has_listeners_ = recording_.is_on() || analysis_.hears_accesses();
    run_.due.next_review =
        std::min(run_.due.next_review, recorder()->keeper().next_edge(run_.totals.events));
  }
  if (run_.fairness.is_active()) run_.due.next_review = 0;
}

void Engine::review_periodically(Thread& self) {
  run_.due.periodic_review =
      run_.totals.events + std::max<std::uint64_t>(kStepsPerReview, 4 * run_.threads.live().size());
  if (is_searched_) status_.totals = run_.totals;
  if (status_.must_stop.load(std::memory_order_relaxed)) endings_.stop();
  if (!run_.is_consistent())
    endings_.give_up(Ending::unsupported, Diagnosis{Fault::broken_invariant});
  review_length(self);
  // Code without hooks may have written what a thread waits for.
  run_.loops.waiting.review(run_.totals.events);

  const Fairness::Review review =
      run_.fairness.review(self, {run_.threads.live(), run_.ready, run_.totals.events,
                                  run_.clock.now(), run_.clock.is_awaited()});
  run_.clock.set_held(review.starves);
  if (review.is_round_over) {
    run_.fairness.begin_round(run_.totals.events);
    end_round();
  }

  if (analysis_.listener() != nullptr && analysis_.listener()->is_full()) {
    analysis_.attach(nullptr);
    heed_terms();
  }
  const bool is_long =
      run_.totals.events >= kStepsOfAStrategy ||
      (run_.totals.events >= kShortRun && run_.totals.switches >= kSwitchesOfAStrategy);
  if (is_long && run_.dispatcher.terms().hands_on_at == kUnlimited &&
      !std::exchange(run_.due.has_handed_on, true))
    hand_on();
  if (run_.process_model == nullptr) return;
  run_.process_model->review();
  take_signals_in_step(self);
}

void Engine::hand_on() {
  run_.dispatcher.hand_on(run_);
  arm_places();
  heed_terms();
}

/// A run may be long only because some thread is kept out, so it first gets a very fair schedule.
void Engine::review_length(Thread& self) {
  if (run_.all_steps() < run_.due.overlong) return;
  if (!run_.due.overlong_since) {
    run_.due.overlong_since = run_.totals.events;
    run_.fairness.lower_starvation_limit();
  }
  if (run_.all_steps() < run_.due.endless || self.finished()) return;
  if (self.is_silent()) announce(self);
  endings_.report_endless_run();
}

void Engine::review_silence(Thread& self) {
  if (run_.silent_steps > run_.due.tail) enter_tail();
  const bool is_review_due = run_.silent_steps > run_.due.periodic_silent_review;
  if (is_review_due) run_.due.periodic_silent_review = run_.silent_steps + kSilentStepsPerReview;
  run_.due.next_silent_review = std::min(run_.due.periodic_silent_review, run_.due.tail);
  if (is_review_due) review_silence_periodically(self);
}

void Engine::begin_serial_phase() {
  run_.settle();
  run_.due.tail = run_.silent_steps + kStepsOfACheck + (run_.totals.events - run_.events_of_set_up);
  run_.due.next_silent_review = std::min(run_.due.periodic_silent_review, run_.due.tail);
}

void Engine::enter_tail() {
  run_.due.tail = kUnlimited;
  if (run_.count() >= run_.plan->cuts_tail_after && is_searched_) endings_.cut();
  tail_began_ = run_.silent_steps;
  analysis_.ignore_accesses(true);
  heed_terms();
}

void Engine::end_serial_phase() {
  run_.due.tail = kUnlimited;
  if (!std::exchange(tail_began_, std::nullopt)) return;
  analysis_.ignore_accesses(false);
  heed_terms();
}

void Engine::review_silence_periodically(Thread& self) {
  if (status_.must_stop.load(std::memory_order_relaxed)) endings_.stop();
  review_length(self);
  if (run_.plan->limits.events != kUnlimited &&
      run_.silent_steps > std::max(kMostSilentSteps, run_.plan->limits.events))
    endings_.cut();
  if (run_.threads.is_alone()) run_.clock.set_held(false);
  if (run_.threads.is_alone() || self.operation.kind == EventKind::clock) end_round();
  if (run_.process_model == nullptr) return;
  run_.current_can_continue = true;
  run_.process_model->review();
  take_signals_in_step(self);
}

void Engine::end_round() {
  if (run_.clock.is_awaited())
    set_up_.forbid_checkpoints();  // for the time then follows the plan's pace
  run_.clock.end_round(run_.all_steps(), run_.loops.prover.everyone_spins());
}

void Engine::heed_terms() {
  run_.settle();
  const Terms& terms = run_.dispatcher.terms();
  locates_everything_ = analysis_.listener() != nullptr || terms.needs_locations;
  locates_accesses_ = locates_everything_ || terms.filter != nullptr;
  locates_everything_ |= endings_.wants_signature();
  has_listeners_ = analysis_.hears_accesses() || recording_.is_on();
}

}  // namespace stressmin
