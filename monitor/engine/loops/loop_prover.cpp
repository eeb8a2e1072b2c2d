#include "monitor/engine/loops/loop_prover.hpp"

#include <algorithm>
#include <bit>

#include "monitor/engine/stack/unwind.hpp"

namespace stressmin {
namespace {

/// The first laps of a loop may still differ from the next by what they leave in dead stack slots,
/// and other threads that spin may be elsewhere in their laps each time that memory is compared.
constexpr std::uint32_t kVisitsOfAProof = 8;

/// A report finds the lines of a loop among so many of its last steps.
constexpr std::uint64_t kStepsToShow = 64;
constexpr std::uint64_t kWarningOfALivelock = 4096;

/// Circles that disturb each other count as a livelock after so many steps at the latest. From then
/// on a sleep also counts for as many yields as the shortest one takes on a real machine.
constexpr std::uint64_t kLongStandstill = 10'000'000;
constexpr std::uint64_t kWeightOfASleep = 50;

constexpr std::uint64_t kMostStepsPerYield = 2000;

}  // namespace

void LoopProver::reset(std::uint64_t standstill_limit) {
  if (!verdicts_.empty()) verdicts_.clear();
  standstill_limit_ = standstill_limit;
  note_news();
}

void LoopProver::attempt(Thread& thread) {
  Loop& loop = thread.loop;
  if (loop.took_input) return;
  Proof& proof = loop.proof;
  const LoopStep* anchor = nullptr;
  proof.shape = 0;
  for (const LoopStep& step : loop.look.steps) {
    if (step.last_pass <= loop.lap.began) continue;
    proof.shape += mix(step.point.return_address, static_cast<int>(step.point.kind));
    // Above the shallowest step, the runtime's own frames leave no litter on the stack. Among the
    // steps of one frame, that of the outermost loop comes least often.
    if (anchor == nullptr || step.point.slot > anchor->point.slot ||
        (step.point.slot == anchor->point.slot && 2 * step.passes < anchor->passes))
      anchor = &step;
  }
  proof.anchor = anchor != nullptr ? anchor->point : loop_point_of(thread);
  proof.is_in_progress = true;
  proof.visits = proof.comparisons = 0;
  proof.state_seen_at = loop.length;
  proof.epoch = 0;
}

void LoopProver::visit_anchor(Thread& thread) {
  Loop& loop = thread.loop;
  Proof& proof = loop.proof;
  if (proof.visits++ == 0) {
    proof.shape = mix(proof.shape, static_cast<std::uint64_t>(resolver_.locate(thread).stack_hash));
    Verdict& known = verdicts_[proof.shape];
    // A loop that has failed before is tried ever more seldom.
    if (!proof.is_thorough && (known.period != 0 || !std::has_single_bit(++known.sightings)))
      return end_attempt(loop, known.period);
  }
  const std::uint64_t state =
      hash_thread_state(thread.caller, thread.stack) + loop.scratch_registers;
  if (proof.visits > 1 && state == proof.state) {
    const std::uint64_t period = loop.length - std::exchange(proof.state_seen_at, loop.length);
    const std::uint64_t memory = memory_.hash_for(thread, threads_.live());
    if (std::exchange(proof.memory, memory) == memory && proof.comparisons > 0) {
      proof.epoch = epoch_;
      return end_attempt(loop, verdicts_[proof.shape].period = period);
    }
    ++proof.comparisons;
  } else if (std::has_single_bit(proof.visits)) {
    proof.state = state;
    proof.state_seen_at = loop.length;
    proof.comparisons = 0;
  }
  if (proof.visits == kVisitsOfAProof + verdicts_[proof.shape].sightings)
    end_attempt(loop, verdicts_[proof.shape].period = 0);
}

void LoopProver::end_attempt(Loop& loop, std::uint64_t period) {
  Proof& proof = loop.proof;
  if (std::exchange(proof.period, period) != 0 && period == 0) note_news();
  proof.is_in_progress = proof.is_thorough = false;
}

LoopProver::Conclusion LoopProver::examine(Thread& thread, bool can_continue, std::uint64_t steps) {
  Loop& loop = thread.loop;
  Proof& proof = loop.proof;
  // The anchor may have been a step of an inner loop that has ended.
  const bool has_lost_anchor =
      proof.is_in_progress &&
      loop.length - proof.state_seen_at > kVisitsOfAProof * (proof.state_seen_at - loop.lap.began);
  if (loop.took_input || has_lost_anchor) end_attempt(loop, 0);
  if (proof.is_in_progress && loop_point_of(thread) == proof.anchor) visit_anchor(thread);
  if (!loop.spins()) return {};

  count(thread, steps);
  const std::uint64_t idle_steps = steps - standstill_.began;
  // A conclusion takes a pass over all threads.
  if (is_settled(thread) && (loop.budget == 0 || !can_continue)) {
    const Conclusion conclusion = conclude(thread, idle_steps);
    if (conclusion.due != nullptr || conclusion.is_near) return conclusion;
  }
  if (idle_steps < standstill_.next_scan) return {};
  standstill_.next_scan =
      idle_steps + std::max<std::uint64_t>(kStepsToShow, threads_.live().size());
  standstill_.everyone_spins = std::ranges::all_of(threads_.live(), [&](const Thread* other) {
    // A thread that was left spinning may have been given what it waits for since.
    const Loop& loop = other->loop;
    const bool has_lapped =
        loop.epoch == epoch_ && loop.length - loop.epoch_began > loop.lap.distinct;
    return (loop.spins() && (loop.is_waiting || has_lapped)) ||
           !ReadySet::could_run_since(*other, standstill_.ready_age);
  });
  return standstill_.everyone_spins ? presume(idle_steps) : Conclusion();
}

void LoopProver::count(Thread& thread, std::uint64_t steps) {
  if (Loop& loop = thread.loop; std::exchange(loop.epoch, epoch_) != epoch_) {
    loop.epoch_began = loop.length;
    loop.ready_age = ready_.age();
  }
  if (standstill_.epoch != epoch_)
    standstill_ = {.epoch = epoch_, .began = steps, .ready_age = ready_.age()};
  const EventKind kind = thread.operation.kind;
  // A timed wait that runs out is a sleep too.
  const bool sleeps = kind == EventKind::sleep ||
                      (kind != EventKind::wake && (thread.operation.awaits & kAwaitsDeadline) != 0);
  standstill_.sleeps += sleeps ? 1 : 0;
  standstill_.yields += sleeps || kind == EventKind::yield ? 1 : 0;
  standstill_.polls += has_object(kind) && thread.loop.temporaries == 0 ? 1 : 0;
}

bool LoopProver::is_settled(const Thread& thread) const {
  const Loop& loop = thread.loop;
  return loop.circles() && loop.epoch == epoch_ &&
         loop.length - loop.epoch_began >= loop.proof.period;
}

/// Returns whether one of the settled circles changes something, for a part of its lap, that
/// another thread might see. That may be one which it keeps waking, or which waits for its lock.
bool LoopProver::disturb_each_other() const {
  std::uint32_t looping = 0;
  Lap all;
  for (const Thread* thread : threads_.live()) {
    if (!is_settled(*thread)) {
      looping += thread->wait.queue != nullptr && thread->loop.epoch == epoch_ ? 1 : 0;
      all.tries_locks |= takes_lock(thread->operation.kind);
      continue;
    }
    ++looping;
    all.changes_memory |= thread->loop.lap.changes_memory;
    all.unlocks |= thread->loop.lap.unlocks;
    all.tries_locks |= thread->loop.lap.tries_locks;
  }
  return looping > 1 && (all.changes_memory || (all.unlocks && all.tries_locks));
}

/// Each circle is proven with the others standing still. Unless they disturb each other, that
/// proves that only a deadline can change anything, or without one a livelock.
LoopProver::Conclusion LoopProver::conclude(const Thread& running, std::uint64_t idle_steps) {
  const auto is_unsettled = [&](const Thread* thread) { return !is_settled(*thread); };
  if (std::ranges::any_of(threads_.live(), [&](const Thread* thread) {
        return is_unsettled(thread) && ReadySet::could_run_since(*thread, running.loop.ready_age);
      }))
    return {};
  const bool are_independent = !disturb_each_other();
  const std::span<Thread* const> sleepers = clock_.sleepers();
  const auto sleeper = std::find_if(sleepers.rbegin(), sleepers.rend(), is_unsettled);
  Thread* due = sleeper == sleepers.rend() ? nullptr : *sleeper;
  if (due != nullptr && !are_independent) return {};
  if (due != nullptr && due->wait.deadline - clock_.now() <= Clock::kLongestRealWait)
    return {.due = due};

  bool is_proven = true;
  bool has_been_shown = true;
  for (Thread* thread : threads_.live()) {
    Loop& loop = thread->loop;
    if (!is_settled(*thread)) continue;
    has_been_shown &= loop.length - loop.epoch_began >= 2 * loop.proof.period + kStepsToShow;
    if (loop.proof.epoch == epoch_) continue;
    is_proven = false;
    if (!loop.proof.is_in_progress) attempt(*thread);
    loop.proof.is_thorough = true;
  }
  if (!is_proven) return {};
  if (due != nullptr) return {.due = due};
  if (are_independent) return {.is_near = true, .is_livelock = has_been_shown};
  const std::uint64_t limit = std::min(standstill_limit_, kLongStandstill);
  return {.is_near = idle_steps + kWarningOfALivelock >= limit,
          .is_livelock = idle_steps >= limit,
          .is_presumed = true};
}

LoopProver::Conclusion LoopProver::presume(std::uint64_t idle_steps) {
  const std::uint64_t weight =
      idle_steps + (idle_steps >= kLongStandstill ? kWeightOfASleep * standstill_.sleeps : 0);
  if (weight < standstill_limit_ / 2 || standstill_.polls < standstill_.yields / 2 ||
      standstill_.yields * kMostStepsPerYield < idle_steps ||
      !std::ranges::all_of(clock_.sleepers(),
                           [](const Thread* each) { return each->loop.spins(); }))
    return {};
  if (!standstill_.memory) {
    standstill_.memory = memory_.hash_of_shared();
    standstill_.next_comparison = idle_steps + std::min(standstill_limit_ / 2, kWarningOfALivelock);
  }
  if (weight < standstill_limit_ || idle_steps < standstill_.next_comparison) {
    return {.is_near = weight + kWeightOfASleep * kWarningOfALivelock >= standstill_limit_ &&
                       idle_steps + kWarningOfALivelock >= standstill_.next_comparison};
  }
  const std::uint64_t memory = memory_.hash_of_shared();
  standstill_.next_comparison = idle_steps + idle_steps / 8;
  return {.is_livelock = std::exchange(standstill_.memory, memory) == memory, .is_presumed = true};
}

}  // namespace stressmin
