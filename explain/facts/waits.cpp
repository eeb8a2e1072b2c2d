#include "explain/facts/waits.hpp"

#include <algorithm>

#include "explain/facts/facts.hpp"
#include "explain/facts/patterns.hpp"

namespace stressmin {
namespace {

/// A loop that spins is taken to have at most so many steps.
constexpr std::uint32_t kStepsOfASpin = 32;

bool is_changed_by_others(const IndexedRun& indexed, const Event& access) {
  return indexed.use_from(access.address, 0, [&](const Event& other) {
    return other.thread != access.thread && other.address == access.address &&
           changes_variable(other);
  }) != kNone;
}

/// Goes back from `last` to where the thread has taken `mutex`, or if it has read nothing shared
/// since, to its previous wait.
std::vector<std::uint32_t> reads_before(const IndexedRun& indexed, std::uint32_t last,
                                        std::uint64_t mutex, std::uint32_t most_steps) {
  std::vector<std::uint32_t> reads;
  for (std::uint32_t index = last; index != kNone && most_steps-- > 0;
       index = indexed.previous(index)) {
    const Event& event = indexed[index];
    if (ends_wait(event) || (takes_lock(event.kind) && event.address == mutex && !reads.empty()))
      break;
    if (accesses_memory(event.kind) &&
        std::ranges::count(reads, event.address,
                           [&](std::uint32_t read) { return indexed[read].address; }) == 0 &&
        is_changed_by_others(indexed, event) && !is_bookkeeping(indexed, index))
      reads.push_back(index);
  }
  // What the thread has only written is no part of its condition.
  std::erase_if(reads, [&](std::uint32_t access) {
    const Event& event = indexed[access];
    if (event.kind != EventKind::write && event.kind != EventKind::atomic_store) return false;
    const std::uint32_t earlier = indexed.use_before(
        event.address, access, [&](const Event& each) { return each.address == event.address; });
    return earlier == kNone || indexed[earlier].thread != event.thread ||
           !only_reads(indexed[earlier].kind);
  });
  return reads;
}

/// The semaphore of C++ waits on a futex. If its count stays as it is, nobody has posted it.
bool awaits_a_post(const IndexedRun& indexed, std::uint32_t wait, const CriticalStep& step) {
  const auto is_of_semaphore = [](const SourceLine& frame) {
    return frame.function.starts_with("std::counting_semaphore::");
  };
  return std::ranges::any_of(step.call_stack.library, is_of_semaphore) &&
         indexed.use_from(step.address, wait, changes_variable) >= indexed.next(wait);
}

}  // namespace

Wait wait_at(const IndexedRun& indexed, std::uint32_t event) {
  Wait wait{.step = indexed.step(event),
            .begin = event + 1,
            .end = std::min(indexed.next(event), indexed.size())};
  if (indexed[event].size == 0) {
    wait.reads = reads_before(indexed, event, indexed[event].value, kStepsLookedAt);
  } else if (awaits_a_post(indexed, event, wait.step)) {
    wait.step.kind = EventKind::acquire;
    wait.reads = reads_before(indexed, event, 0, kStepsLookedAt);
  } else {
    wait.reads = {event};  // The wait on a futex reads its own word, and is about nothing else.
  }
  return wait;
}

Wait wait_of(const IndexedRun& indexed, const Waiter& waiter) {
  const std::uint32_t last = indexed.last_of(waiter.thread);
  if (last != kNone && !waiter.spinning && indexed[last].kind == EventKind::wait &&
      indexed[last].address == waiter.address)
    return wait_at(indexed, last);
  return {
      .step = step_of(indexed.run(), waiter),
      .begin = last == kNone ? 0 : last + 1,
      .end = indexed.size(),
      .spins = waiter.spinning,
      .reads = reads_before(indexed, last, 0, waiter.spinning ? kStepsOfASpin : kStepsLookedAt)};
}

Mistake last_seen(const IndexedRun& failing) {
  const Failure& failure = *failing.run().failure;
  const auto mistake_of = [&](Mistake::Kind kind, std::vector<CriticalStep> steps) {
    std::string function = function_of(failing.frames_of(steps.front()));
    return Mistake{kind, std::move(steps), std::move(function)};
  };
  const auto write_before = [&](std::uint32_t read, std::uint32_t end) {
    return failing.use_before(failing[read].address, end, [&](const Event& event) {
      return event.address == failing[read].address && changes_variable(event);
    });
  };

  const std::vector<const Waiter*> waiters = chief_waiters(failure);
  std::uint32_t latest = kNone;
  std::uint32_t reader = kNone;
  // A thread that has last written its variable itself is mostly an idle worker.
  const auto rank_of = [&](std::uint32_t write, std::uint32_t read) {
    return std::pair(failing[write].thread != failing[read].thread, write);
  };
  for (const Waiter* waiter : waiters) {
    for (const std::uint32_t read : wait_of(failing, *waiter).reads) {
      const std::uint32_t write = write_before(read, failing.size());
      if (write == kNone || write == read ||
          (latest != kNone && rank_of(write, read) < rank_of(latest, reader)))
        continue;
      latest = write;
      reader = read;
    }
  }
  if (latest != kNone)
    return mistake_of(Mistake::Kind::last_write, {failing.step(latest), failing.step(reader)});
  if (!waiters.empty())
    return mistake_of(Mistake::Kind::no_write, {wait_of(failing, *waiters.front()).step});

  const std::uint32_t last = failure.thread == kNone ? kNone : failing.last_of(failure.thread);
  std::uint32_t steps = 0;
  for (std::uint32_t read = last; read != kNone && ++steps <= kStepsLookedAt;
       read = failing.previous(read)) {
    if (!accesses_memory(failing[read].kind) || !only_reads(failing[read].kind)) continue;
    if (const std::uint32_t write = write_before(read, read);
        write != kNone && failing[write].thread != failure.thread && !is_bookkeeping(failing, read))
      return mistake_of(Mistake::Kind::last_write, {failing.step(write), failing.step(read)});
  }
  return mistake_of(Mistake::Kind::no_write,
                    {step_of(failing.run(), {.thread = failure.thread,
                                             .operation = EventKind::finish,
                                             .call_stack = failure.call_stack})});
}

}  // namespace stressmin
