#include "monitor/engine/loops/loop_monitor.hpp"

#include <algorithm>

#include "monitor/engine/context/cpu.hpp"

namespace stressmin {
namespace {

/// Without optimization, one lap of a polling loop has hundreds of steps, and a proof takes six.
constexpr std::uint64_t kLeastAllowance = 4096;
constexpr std::uint64_t kLargestAllowance = 1 << 20;

/// Proofs without a hint begin after so many steps, and each may take this share of the steps so
/// far.
constexpr std::uint64_t kFirstBlindProof = 1 << 14;
constexpr std::uint64_t kShareOfABlindProof = 64;

}  // namespace

void LoopMonitor::begin_run(const Plan& plan) {
  const Pacing& pacing = plan.scenario.pacing;
  spin.reset(plan.limits.stall);
  prover.reset();
  learner.reset(pacing.waits);
  fairness.reset(pacing.starvation_limit);
  allows_long_starvation_ = pacing.starvation_limit >= Pacing::kLongStarvation;
  next_proof_ = 0;
}

LoopStatus LoopMonitor::examine(Thread& self, bool can_continue, std::uint64_t events,
                                std::uint64_t steps) {
  SpinDetector::Presumption presumption = SpinDetector::Presumption::none;
  if (spin.is_suspicious()) {
    presumption = spin.examine(self, {threads_.live(), clock_.sleepers(), ready_, memory_});
    SpinState& own = self.spin;
    if (SpinDetector::spinning(self) && own.repeats >= own.next_proof &&
        self.circle.phase == Circle::Phase::idle) {
      own.next_proof = std::max(own.repeats, 4 * own.repeats);
      LoopProver::attempt(self, std::min(kLeastAllowance + own.repeats, kLargestAllowance), true);
    }
  }
  if ((self.loop_analyses & kLoopProver) != 0) prover.examine(self, threads_.live());
  if ((self.loop_analyses & kWaitLearner) != 0) learner.examine(self);

  LoopProver::Conclusion proof;
  if (prover.is_settled(self) && (self.circle.position == 0 || !can_continue))
    proof = prover.conclude(self, {threads_.live(), clock_.sleepers(), steps, spin.stall_limit()});
  if (proof.livelock || presumption == SpinDetector::Presumption::livelock)
    return {.is_livelock = true, .is_presumed = !proof.livelock || proof.is_presumed};

  LoopStatus status{
      .due = proof.due,
      .hang_is_near = proof.is_near || presumption == SpinDetector::Presumption::near};
  if (prover.waits(self, fairness.turn_began())) {
    status.waits = status.is_fact = true;
  } else if (learner.may_be_poll(self)) {
    using enum WaitLearner::Evidence;
    const WaitLearner::Evidence evidence = learner.is_waiting(self, events);
    status.waits = evidence != none;
    // What a low starvation limit has shown may be a bounded spin, which would have ended by
    // itself.
    status.is_fact =
        evidence == given || (evidence == learned_in_this_run && allows_long_starvation_);
  }
  return status;
}

void LoopMonitor::note_result(Thread& self, std::uint64_t events, std::uint64_t value,
                              std::size_t size, std::uint8_t flags) {
  const Operation& operation = self.operation;
  std::uint64_t input = value;
  bool changes_memory = false;
  switch (operation.kind) {
    case EventKind::read:
      input = cpu::peek(operation.address, std::max<std::size_t>(size, 1));
      break;
    case EventKind::write: changes_memory = !self.stack.contains(operation.address); break;
    case EventKind::atomic_update: {
      const std::uint64_t old = self.overwritten(size);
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
  if ((self.loop_analyses & kLoopProver) != 0) prover.note(self, input, changes_memory);
  if ((self.loop_analyses & kPollFinder) != 0)
    fairness.finder().note(self, events, input, size, changes_memory);
}

void LoopMonitor::try_proof_if_due(Thread& self, std::uint64_t steps) {
  if (steps < std::max(next_proof_, kFirstBlindProof) || self.circle.phase != Circle::Phase::idle)
    return;
  next_proof_ = steps + steps / 2;
  LoopProver::attempt(
      self, std::min(kLeastAllowance + steps / kShareOfABlindProof, kLargestAllowance), false);
}

}  // namespace stressmin
