#include "monitor/engine/loops/wait_learner.hpp"

#include <algorithm>
#include <functional>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/loops/loop_prover.hpp"
#include "monitor/engine/memory/address_space.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kRepeatsInVain = 2;
constexpr std::uint64_t kStepsInVain = 32;

/// A loop has ended if its head has not come back within twice its lap and so many further steps.
constexpr std::uint64_t kMarginOfALap = 32;

/// The thread may soon be back in the same loop, for the next item or the next round. Work has rare
/// branches too, so in a loop that does any, only some new steps show that it has ended.
bool is_outside(const PollingLoop& loop, const LoopPoint& point) {
  if (point.kind == EventKind::finish) return true;
  if (loop.code.test(PollingLoop::bit_of(point.return_address))) return false;
  return loop.poll.lap != 0 || point.slot > loop.shallowest || point.kind == EventKind::join ||
         point.kind == EventKind::arrive;
}

}  // namespace

void WaitLearner::reset(std::span<const Poll> known) {
  waits_.clear();
  instructions_ = 0;
  needs_plain_reads_ = false;
  pass_ = {};
  for (const Poll& poll : known) add(poll);
  given_ = waits_.size();
}

void WaitLearner::add(const Poll& poll) {
  if (std::ranges::count(waits_, poll.stack_hash, &Poll::stack_hash) > 0) return;
  waits_.push_back(poll);
  instructions_ |= std::uint64_t{1} << poll.instruction % 64;
  needs_plain_reads_ |= poll.kind == EventKind::read;
}

void WaitLearner::note_resuming(Thread& thread) {
  pass_.stack_hash = StackHash::any;
  PollingLoop* loop = thread.polling.get();
  if (loop == nullptr || !std::exchange(loop->was_left, false)) return;
  const std::span reads = std::span(loop->reads).first(loop->read_count);
  const PollingLoop::Read* changed = nullptr;
  for (PollingLoop::Read& read : reads) {
    const std::uint64_t value = cpu::peek(read.address, read.size);
    read.has_changed = value != read.value;
    // Of several, the one that looks like a flag is the likeliest to end the loop.
    if (read.has_changed && (changed == nullptr || (value | read.value) == 1)) changed = &read;
  }
  if (changed == nullptr && loop->head.kind != EventKind::clock) return;
  loop->changed = changed == nullptr || changed->is_guarded ? loop->poll : changed->poll;
  loop->steps_since_change = 0;
  thread.examine_by(kWaitLearner);
}

void WaitLearner::examine(Thread& thread) {
  PollingLoop& loop = *thread.polling;
  const LoopPoint point = loop_point_of(thread);
  const bool has_ended =
      is_outside(loop, point) || ++loop.steps_since_change > 2 * loop.lap + kMarginOfALap;
  if (!has_ended && point != loop.head) return;
  thread.release_from(kWaitLearner);
  if (has_ended) {
    add(loop.changed);
    return thread.polling.reset();
  }
  // The loop goes on, so it does not wait for what has changed.
  const auto reads = std::span(loop.reads).first(loop.read_count);
  const auto unchanged_end =
      std::remove_if(reads.begin(), reads.end(), std::mem_fn(&PollingLoop::Read::has_changed));
  loop.read_count = static_cast<std::uint32_t>(unchanged_end - reads.begin());
}

WaitLearner::Evidence WaitLearner::is_waiting(const Thread& thread, std::uint64_t step) {
  const Operation& operation = thread.operation;
  const auto is_here = [&](const Poll& poll) {
    return poll.kind == operation.kind &&
           poll.instruction == thread.caller.return_address() % kPageSize &&
           poll.stack_hash == resolver_.locate(thread).stack_hash;
  };
  const auto poll = std::ranges::find_if(waits_, is_here);
  if (poll == waits_.end()) return Evidence::none;
  const std::uint64_t value = accesses_memory(operation.kind) ? cpu::peek(operation.address, 1) : 0;
  if (pass_.stack_hash != poll->stack_hash || pass_.address != operation.address ||
      pass_.value != value || (poll->lap != 0 && step - pass_.step != poll->lap)) {
    pass_ = {poll->stack_hash, operation.address, value, step, step};
    return Evidence::none;
  }
  pass_.step = step;
  if (++pass_.repeats < kRepeatsInVain || step - pass_.first_step < kStepsInVain)
    return Evidence::none;
  return std::cmp_less(poll - waits_.begin(), given_) ? Evidence::given
                                                      : Evidence::learned_in_this_run;
}

}  // namespace stressmin
