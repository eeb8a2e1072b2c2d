// Futexes, on which libstdc++ builds futures, latches, barriers, semaphores and atomic::wait, and
// libc its own locks, such as those of streams and of the loader.

#include <linux/futex.h>
#include <sys/syscall.h>
#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>

#include "monitor/engine/interceptor.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/time.hpp"
#include "monitor/kernel/waiting.hpp"

namespace stressmin::kernel {
namespace {

/// Another process may wake the word, and so the waiter has to keep an eye on it.
long wait_in_shared_memory(SystemCall& call, const std::uint32_t* word, std::uint32_t expected,
                           Instant deadline) {
  Wait wait{EventKind::poll, Object("shared memory"), deadline, deadline == kNever};
  const auto has_changed = [=] {
    return *static_cast<const volatile std::uint32_t*>(word) != expected;
  };
  const long result = retry(
      call, wait, [&]() -> long { return has_changed() ? 0 : -EAGAIN; },
      [&] { return Readiness{has_changed}; });
  engine->analysis().note_implied(call.self, EventKind::acquire, word);
  return result == -EAGAIN ? -ETIMEDOUT : result;
}

long futex_wait(SystemCall& call, std::optional<Instant> deadline, std::uint32_t mask) {
  Thread& self = call.self;
  const auto* word = call.get<const std::uint32_t*>(0);
  const auto expected = call.get<std::uint32_t>(2);
  if (!deadline || mask == 0) return -EINVAL;
  if ((call.get<int>(1) & FUTEX_PRIVATE_FLAG) == 0 && engine->state().is_shared_memory(word) &&
      *word == expected)
    return wait_in_shared_memory(call, word, expected, *deadline);
  for (;;) {
    engine->step(self, EventKind::wait, word, call.caller);
    engine->check_memory(word);
    if (*word != expected) {
      engine->emit(self, *word, sizeof *word, kFailed);
      // The kernel has read the new value, and a caller may go on without reading it again.
      engine->analysis().note_implied(self, EventKind::acquire, word);
      return -EAGAIN;
    }
    const bool spurious = engine->is_spurious(self, &NondeterminismOptions::spurious_wakeups);
    engine->emit(self, *word, sizeof *word, spurious ? kSpurious : 0);
    if (spurious) return 0;

    self.wait.futex_mask = mask;
    const WaitResult result =
        engine->sleep(self, EventKind::wake, word, call.caller, word, *deadline, kBySignal);
    engine->emit(self);
    if (result != WaitResult::interrupted) return result == WaitResult::ready ? 0 : -ETIMEDOUT;
    if (!self.restarts_call || *deadline != kNever) return -EINTR;
  }
}

/// The word may have been freed by now, and that is allowed: a wake-up does not touch it.
long futex_wake(Thread& self, const std::uint32_t* word, int count, std::uint32_t mask,
                Caller caller) {
  if (mask == 0) return -EINVAL;
  if (count <= 1) {
    engine->step(self, EventKind::notify, word, caller);
    const ThreadIndex woken = engine->wake_one(self, word, mask);
    engine->emit(self, woken);
    return woken == kNone ? 0 : 1;
  }
  engine->step(self, EventKind::notify_all, word, caller);
  const auto matching = std::ranges::count_if(engine->waiters(word), [&](const Thread* waiter) {
    return (waiter->wait.futex_mask & mask) != 0;
  });
  const long woken = std::min<long>(matching, count);
  if (matching > count) {
    for (long i = 0; i < count; ++i) engine->wake_one(self, word, mask);
  } else {
    for (std::size_t i = engine->waiters(word).size(); i-- > 0;) {
      Thread& waiter = *engine->waiters(word)[i];
      if ((waiter.wait.futex_mask & mask) != 0) engine->wake(waiter);
    }
  }
  engine->emit(self, static_cast<std::uint64_t>(woken));
  return woken;
}

long wake(SystemCall& call, int count, std::uint32_t mask) {
  const auto* word = call.get<const std::uint32_t*>(0);
  // libc ends each of its lazy initializations like this, and which it makes depends on the locale.
  if (call.trapped != nullptr && call.is_internal() && !engine->has_waiters(word) &&
      (call.get<int>(1) & FUTEX_PRIVATE_FLAG) != 0)
    return 0;
  const std::optional<Operator> mutation =
      mutation_at(call.self, count > 1 ? kOperatorsOfABroadcast : kOperatorsOfANotify, call.caller);
  if (mutation == Operator::drop_notify) return 0;
  if (mutation == Operator::notify_one) count = 1;
  const long woken = futex_wake(call.self, word, count, mask, call.caller);
  if (woken < 0 || (call.get<int>(1) & FUTEX_PRIVATE_FLAG) != 0 ||
      !engine->state().is_shared_memory(word))
    return woken;
  engine->analysis().note_implied(call.self, EventKind::release, word);
  wake_ready_waiters();
  return woken + native(SYS_futex, word, FUTEX_WAKE, count);
}

long operate(SystemCall& call) {
  const auto operation = call.get<int>(1);
  const auto* time = call.get<const timespec*>(3);
  const auto mask = call.get<std::uint32_t>(5);
  const clockid_t clock =
      (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return futex_wait(call, time == nullptr ? kNever : deadline_after(*time),
                        FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAIT_BITSET:
      return futex_wait(call, time == nullptr ? kNever : deadline_at(clock, *time), mask);
    case FUTEX_WAKE: return wake(call, call.get<int>(2), FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAKE_BITSET: return wake(call, call.get<int>(2), mask);
    default: unsupported("uses futex operation " + std::to_string(operation & FUTEX_CMD_MASK));
  }
}

}  // namespace

long sys_futex(SystemCall& call) {
  // The word of a lock inside libc has no hooks, so these calls are all that shows its ordering.
  const auto* word = call.get<const void*>(0);
  const bool is_internal = call.trapped != nullptr && call.is_internal();
  if (is_internal) engine->analysis().note_implied(call.self, EventKind::release, word);
  const long result = operate(call);
  if (is_internal) engine->analysis().note_implied(call.self, EventKind::acquire, word);
  return result;
}

}  // namespace stressmin::kernel
