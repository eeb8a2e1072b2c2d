#include "monitor/wait_learner.hpp"

#include <algorithm>

#include "monitor/address_space.hpp"
#include "monitor/cpu.hpp"
#include "monitor/loop_prover.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kRepeatsInVain = 2;
constexpr std::uint64_t kStepsInVain = 32;

/// A loop has ended if its head has not come back within twice its lap and so many further steps.
constexpr std::uint64_t kMarginOfALap = 32;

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
  if (std::ranges::count(waits_, poll.site, &Poll::site) > 0) return;
  waits_.push_back(poll);
  instructions_ |= std::uint64_t{1} << poll.instruction % 64;
  needs_plain_reads_ |= poll.kind == EventKind::read;
}

void WaitLearner::note_resuming(Thread& thread) {
  pass_.site = Site::any;
  PollingLoop* loop = thread.polling.get();
  if (loop == nullptr || !std::exchange(loop->was_left, false)) return;
  const std::span reads = std::span(loop->reads).first(loop->read_count);
  const auto changed = std::ranges::find_if(reads, [](const PollingLoop::Read& read) {
    return cpu::peek(read.address, read.size) != read.value;
  });
  if (changed == reads.end() && loop->head.kind != EventKind::clock) return;
  loop->changed = changed == reads.end() || changed->is_guarded ? loop->poll : changed->poll;
  loop->steps_since_change = 0;
  thread.examine_by(kWaitLearner);
}

void WaitLearner::examine(Thread& thread) {
  PollingLoop& loop = *thread.polling;
  const LoopPoint point = loop_point_of(thread);
  // A tight loop may come back to the same poll, for the next item, but by another way.
  const bool has_ended =
      point.kind == EventKind::finish ||
      ++loop.steps_since_change > 2 * loop.lap + kMarginOfALap ||
      (loop.poll.lap != 0 && !loop.code.test(PollingLoop::bit_of(point.return_address)));
  if (!has_ended && point != loop.head) return;
  thread.release_from(kWaitLearner);
  if (!has_ended) return;
  add(loop.changed);
  thread.polling.reset();
}

WaitLearner::Knowledge WaitLearner::is_waiting(const Thread& thread, std::uint64_t step) {
  const Operation& operation = thread.operation;
  const auto is_here = [&](const Poll& poll) {
    return poll.kind == operation.kind &&
           poll.instruction == thread.caller.return_address() % kPageSize &&
           poll.site == spotter_.locate(thread).site;
  };
  const auto poll = std::ranges::find_if(waits_, is_here);
  if (poll == waits_.end()) return Knowledge::none;
  const std::uint64_t value = accesses_memory(operation.kind) ? cpu::peek(operation.address, 1) : 0;
  if (pass_.site != poll->site || pass_.address != operation.address || pass_.value != value ||
      (poll->lap != 0 && step - pass_.step != poll->lap)) {
    pass_ = {poll->site, operation.address, value, step, step};
    return Knowledge::none;
  }
  pass_.step = step;
  if (++pass_.repeats < kRepeatsInVain || step - pass_.first_step < kStepsInVain)
    return Knowledge::none;
  return std::cmp_less(poll - waits_.begin(), given_) ? Knowledge::given
                                                      : Knowledge::learned_in_this_run;
}

}  // namespace stressmin
