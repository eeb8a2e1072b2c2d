#include "monitor/engine/loops/loop_prover.hpp"

#include <algorithm>

#include "monitor/engine/loops/spin_detector.hpp"
#include "monitor/engine/stack/unwind.hpp"

namespace stressmin {
namespace {

using CirclePhase = Circle::Phase;

/// The first laps of a loop may still differ from the next, by what they leave in dead stack
/// slots.
constexpr std::uint32_t kVisitsToSettle = 2;

/// Reading a thread's registers takes as long as so many steps.
constexpr std::uint64_t kStepsPerVisit = 1024;

/// Other threads that spin may be elsewhere in their laps each time that memory is compared.
constexpr std::uint32_t kComparisonsOfMemory = 3;

/// A report finds the lines of a loop among so many of its last steps.
constexpr std::uint64_t kStepsToShow = 64;

/// Circles that disturb each other count as a livelock after so many steps at the latest.
constexpr std::uint64_t kLongestStandstill = 10'000'000;
constexpr std::uint64_t kWarningOfStandstill = 4096;

bool can_be_part_of_a_circle(EventKind kind) {
  return !is_lifecycle(kind) && kind != EventKind::arrive && kind != EventKind::exit;
}

}  // namespace

LoopPoint loop_point_of(const Thread& thread) {
  return {thread.caller.slot(), thread.caller.return_address(), thread.operation.address,
          thread.operation.kind};
}

void LoopProver::reset() {
  if (!records_.empty()) records_.clear();
  epoch_ = 1;
  standstill_epoch_ = 0;
}

void LoopProver::attempt(Thread& thread, std::uint64_t allowance, bool follows_hint) {
  Circle& circle = thread.circle;
  circle.lap.clear();
  circle = {.phase = CirclePhase::finding_anchor,
            .follows_hint = follows_hint,
            .allowance = allowance,
            .steps_left = allowance,
            .visits_left = 1 + static_cast<std::uint32_t>(allowance / kStepsPerVisit),
            .lap = std::move(circle.lap)};
  thread.spin.took_input = false;
  thread.examine_by(kLoopProver);
}

void LoopProver::examine(Thread& thread, std::span<Thread* const> live) {
  Circle& circle = thread.circle;
  if (thread.spin.took_input) return abandon(thread);
  if (circle.phase == CirclePhase::circling) return;
  if (circle.steps_left-- == 0 || (circle.follows_hint && !SpinDetector::spinning(thread)))
    return abandon(thread);
  const LoopPoint point = loop_point_of(thread);
  // Above the shallowest step, the runtime's own frames leave no litter on the stack.
  if (point.slot > circle.anchor.slot) {
    circle.phase = CirclePhase::finding_anchor;
    circle.anchor = point;
    circle.lap.clear();
    circle.shape = circle.inputs = 0;
    circle.effects = {};
    return;
  }
  if (point != circle.anchor || circle.lap.empty()) return;
  if (circle.phase == CirclePhase::finding_anchor) return settle_on_anchor(thread);
  if (circle.phase == CirclePhase::seeking) return seek(thread);
  if (circle.position == 0) verify(thread, live);
}

void LoopProver::note(Thread& thread, std::uint64_t input, bool changes_memory) {
  Circle& circle = thread.circle;
  const LoopPoint point = loop_point_of(thread);
  if (!can_be_part_of_a_circle(point.kind)) return abandon(thread);
  const std::uint64_t instruction = mix(point.return_address, static_cast<int>(point.kind));
  const std::uint64_t step = mix(instruction + point.address + (point.slot << 16), input);
  if (circle.phase <= CirclePhase::seeking) {
    circle.lap.push_back(step);
    circle.inputs = mix(circle.inputs, step);
    if (circle.phase == CirclePhase::finding_anchor) circle.shape += instruction;
    circle.effects.changes_memory |= changes_memory;
    circle.effects.locks |= point.kind == EventKind::unlock;
    circle.effects.tries_locks |= point.kind == EventKind::try_lock;
    return;
  }
  if (circle.lap[circle.position] != step) return abandon(thread);
  if (++circle.position == circle.lap.size()) circle.position = 0;
  if (std::exchange(circle.epoch, epoch_) != epoch_) {
    circle.matched = 0;
    circle.ready_age = ready_.age();
  }
  ++circle.matched;
}

void LoopProver::settle_on_anchor(Thread& thread) {
  Circle& circle = thread.circle;
  circle.shape = mix(circle.shape, static_cast<std::uint64_t>(resolver_.locate(thread).stack_hash));
  if (const auto known = records_.find(circle.shape); known != records_.end()) {
    if (known->second.is_circle && !circle.is_thorough) return begin_circling(thread, false);
    // Memory can be large, so a loop that has changed it unseen must last ever longer to be tried.
    if (circle.allowance >> std::min(known->second.failures, 32U) < kStepsPerVisit)
      return abandon(thread);
  }
  circle.phase = CirclePhase::seeking;
  circle.visits = 0;
  seek(thread);
}

void LoopProver::seek(Thread& thread) {
  Circle& circle = thread.circle;
  const std::uint64_t state = hash_thread_state(thread.caller, thread.stack) +
                              thread.spin.scratch_registers + std::exchange(circle.inputs, 0);
  if (circle.visits > 0 && state == circle.state) {
    circle.phase = CirclePhase::verifying;
    circle.visits = 0;
    circle.position = 0;
    return;
  }
  if (circle.visits_left-- == 0) return abandon(thread);
  if (++circle.visits > kVisitsToSettle) return;
  circle.state = state;
  circle.lap.clear();
}

void LoopProver::verify(Thread& thread, std::span<Thread* const> live) {
  Circle& circle = thread.circle;
  const std::uint64_t memory = memory_.hash_for(thread, live);
  const bool is_same = circle.visits > 0 && memory == circle.state;
  circle.state = memory;
  if (!is_same && circle.visits++ < kComparisonsOfMemory) return;
  Record& record = records_[circle.shape];
  record = {is_same, is_same ? 0 : record.failures + 1};
  is_same ? begin_circling(thread, true) : abandon(thread);
}

void LoopProver::begin_circling(Thread& thread, bool is_proven) {
  thread.circle.phase = CirclePhase::circling;
  thread.circle.is_proven = is_proven;
  thread.circle.position = 0;
  ++epoch_;
}

void LoopProver::abandon(Thread& thread) {
  ++epoch_;
  thread.circle.phase = CirclePhase::idle;
  thread.release_from(kLoopProver);
}

bool LoopProver::waits(const Thread& thread, std::uint64_t salt) const {
  if (!is_settled(thread)) return false;
  const Circle& circle = thread.circle;
  const std::uint64_t lap = circle.lap.size();
  if (circle.effects.changes_memory && circle.position != scramble(salt) % lap) return false;
  return !thread.holds_locks() || circle.matched >= 3 * lap;
}

LoopProver::Conclusion LoopProver::conclude(const Thread& running, const RunView& view) {
  bool is_anyone_busy = false;
  for (Thread* thread : view.live) {
    if (is_settled(*thread) || !ReadySet::could_run_since(*thread, running.circle.ready_age))
      continue;
    is_anyone_busy = true;
    // A loop that gives no hint has been found by chance, and the others may be just like it.
    if (running.circle.follows_hint) break;
    if (thread->circle.phase == CirclePhase::idle)
      attempt(*thread, running.circle.allowance, false);
  }
  if (is_anyone_busy) return {};
  const auto due = std::find_if(view.sleepers.rbegin(), view.sleepers.rend(),
                                [&](const Thread* thread) { return !is_settled(*thread); });
  return due != view.sleepers.rend() ? Conclusion{.due = *due} : conclude_from_standstill(view);
}

/// Each circle is proven with the others standing still. That proves a livelock unless one of them
/// changes something, for a part of its lap, that another might see.
LoopProver::Conclusion LoopProver::conclude_from_standstill(const RunView& view) {
  std::uint32_t circling = 0;
  Circle::Effects all;
  bool is_proven = true;
  bool has_been_shown = true;
  for (Thread* thread : view.live) {
    Circle& circle = thread->circle;
    if (!is_settled(*thread)) continue;
    ++circling;
    all.changes_memory |= circle.effects.changes_memory;
    all.locks |= circle.effects.locks;
    all.tries_locks |= circle.effects.tries_locks;
    has_been_shown &= circle.matched >= 2 * circle.lap.size() + kStepsToShow;
    if (circle.is_proven) continue;
    is_proven = false;
    attempt(*thread, circle.allowance, circle.follows_hint);
    circle.is_thorough = true;
  }
  if (!is_proven) return {};
  if (circling == 1 || !(all.changes_memory || (all.locks && all.tries_locks)))
    return {.is_near = true, .livelock = has_been_shown};
  if (std::exchange(standstill_epoch_, epoch_) != epoch_) standstill_began_ = view.step;
  const std::uint64_t length = view.step - standstill_began_;
  const std::uint64_t limit = std::min(view.stall_limit, kLongestStandstill);
  return {.is_near = length + kWarningOfStandstill >= limit,
          .livelock = length >= limit,
          .is_presumed = true};
}

}  // namespace stressmin
