#include "monitor/engine/loops/known_waits.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

namespace stressmin {
namespace {

/// Without optimization, an atomic load or a look at the clock lies some frames below its loop.
constexpr std::uint64_t kDepthOfAWrapper = 512;

/// A loop has ended if its head has not come back within twice its lap and so many further steps.
/// A thread has polled in vain only after so many too.
constexpr std::uint64_t kMarginOfALap = 32;

/// Higher for a step that is more likely the head of the loop, and 0 for one that cannot be.
std::uint64_t rank_of(const Thread& thread, const LoopStep& step) {
  const LoopPoint& point = step.point;
  if (step.passes <= 2 || step.has_changed || point.slot == 0) return 0;
  switch (point.kind) {
    case EventKind::atomic_load:
    case EventKind::atomic_update:
    case EventKind::clock: return point.slot + kDepthOfAWrapper;
    case EventKind::read: return thread.stack.contains(point.address) ? 0 : point.slot + 1;
    case EventKind::lock:
    case EventKind::lock_shared:
    case EventKind::try_lock: return point.slot;
    default: return 0;
  }
}

Poll poll_of(const LoopStep& step) {
  const bool is_tight = step.shortest_lap == step.longest_lap && step.longest_lap <= UINT8_MAX;
  return {step.stack_hash, static_cast<PageOffset>(step.point.return_address % kPageOffsets),
          static_cast<std::uint8_t>(is_tight ? step.longest_lap : 0), step.point.kind};
}

/// The thread may soon be back in the same loop, for the next item or the next round. Work has rare
/// branches too, so in a loop that does any, only some new steps show that it has ended.
bool is_outside(const Head& head, const LoopPoint& point) {
  if (point.kind == EventKind::finish) return true;
  if (head.code.test(point.return_address % kPageOffsets)) return false;
  return head.poll.lap != 0 || point.slot > head.shallowest || point.kind == EventKind::join ||
         point.kind == EventKind::arrive;
}

}  // namespace

void find_head(Thread& thread) {
  Loop& loop = thread.loop;
  // No run may depend on address randomization, which leaves only offsets in pages as they are.
  std::bitset<kPageOffsets> written;
  for (const LoopStep& step : loop.look.steps) {
    if (step.writes) written.set(step.point.address % kPageOffsets);
  }
  std::vector<const LoopStep*> polls;
  for (const LoopStep& step : loop.look.steps) {
    if (rank_of(thread, step) != 0 &&
        (step.word.size == 0 || !written.test(step.point.address % kPageOffsets)))
      polls.push_back(&step);
  }
  // Among steps of one frame, that of the outermost loop comes least often.
  std::ranges::sort(polls, std::greater(), [&](const LoopStep* step) {
    return std::tuple(rank_of(thread, *step), step->shortest_lap, step->last_pass);
  });
  const auto best = std::ranges::find(polls, false, &LoopStep::is_guarded);
  if (best == polls.end()) return loop.head.reset();
  Head& head = *loop.head;
  head.phase = Head::Phase::found;
  head.point = (*best)->point;
  head.poll = poll_of(**best);
  head.lap = (*best)->longest_lap;
  for (const LoopStep* step : polls) {
    if (step->word.size != 0 && head.reads.size() < Loop::kRepeats)
      head.reads.push_back({poll_of(*step), step->word, step->is_guarded});
  }
}

void KnownWaits::reset(std::span<const Poll> given) {
  polls_.clear();
  passes_.clear();
  for (const Poll& poll : given) add(poll);
  given_ = polls_.size();
}

void KnownWaits::add(const Poll& poll) {
  if (std::ranges::count(polls_, poll.stack_hash, &Poll::stack_hash) > 0) return;
  polls_.push_back(poll);
  passes_.emplace_back();
  countdown.arm(poll.instruction);
}

void KnownWaits::begin_trial(Thread& thread) {
  Head& head = *thread.loop.head;
  head.phase = Head::Phase::found;
  const Head::Read* changed = nullptr;
  for (Head::Read& read : head.reads) {
    const std::uint64_t value = read.word.now();
    read.has_changed = value != read.word.value;
    // Of several, the one that looks like a flag is the likeliest to end the loop.
    if (read.has_changed && (changed == nullptr || (value | read.word.value) == 1)) changed = &read;
  }
  if (changed == nullptr && head.point.kind != EventKind::clock) return;
  head.changed = changed == nullptr || changed->is_guarded ? head.poll : changed->poll;
  head.steps_on_trial = 0;
  head.phase = Head::Phase::on_trial;
  thread.loop.steps_to_look = 0;
}

void KnownWaits::follow(Thread& thread) {
  Head& head = *thread.loop.head;
  const LoopPoint point = loop_point_of(thread);
  if (head.phase == Head::Phase::sought) {
    head.code.set(point.return_address % kPageOffsets);
    head.shallowest = std::max(head.shallowest, point.slot);
  }
  if (head.phase != Head::Phase::on_trial) return;
  if (is_outside(head, point) || ++head.steps_on_trial > 2 * head.lap + kMarginOfALap) {
    add(head.changed);
    thread.loop.head.reset();
  } else if (point == head.point) {
    // The loop goes on, so it does not wait for what has changed.
    head.phase = Head::Phase::found;
    std::erase_if(head.reads, std::mem_fn(&Head::Read::has_changed));
  }
}

KnownWaits::Evidence KnownWaits::is_waiting(const Thread& thread, std::uint64_t step) {
  const Operation& operation = thread.operation;
  const auto is_here = [&](const Poll& poll) {
    return poll.kind == operation.kind && poll.instruction == operation.instruction &&
           poll.stack_hash == operation.stack_hash;
  };
  const auto poll = std::ranges::find_if(polls_, is_here);
  if (poll == polls_.end()) return Evidence::none;
  const std::uint64_t value = accesses_memory(operation.kind) ? cpu::peek(operation.address, 1) : 0;
  Pass& pass = passes_[static_cast<std::size_t>(poll - polls_.begin())];
  if (pass.turn != turn_ || pass.address != operation.address || pass.value != value ||
      (poll->lap != 0 && step - pass.step != poll->lap)) {
    pass = {turn_, operation.address, value, step, step};
    return Evidence::none;
  }
  pass.step = step;
  if (++pass.repeats < 2 || step - pass.first_step < kMarginOfALap) return Evidence::none;
  return std::cmp_less(poll - polls_.begin(), given_) ? Evidence::given
                                                      : Evidence::learned_in_this_run;
}

}  // namespace stressmin
