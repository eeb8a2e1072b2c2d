// syscall(), through which libstdc++ reaches futexes for futures, latches, barriers, semaphores
// and atomic::wait, and through which programs ask what glibc once had no function for.

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdarg>

#include "interpose/primitives.hpp"
#include "interpose/process/time.hpp"
#include "interpose/real.hpp"
#include "monitor/context/cpu.hpp"

namespace stressmin {
namespace {

using Arguments = std::array<long, 6>;

// Like the kernel, these return -errno on failure.

long futex_wait(Thread& self, const std::uint32_t* word, std::uint32_t expected,
                std::optional<Instant> deadline, std::uint32_t mask, Caller caller) {
  if (!deadline || mask == 0) return -EINVAL;
  engine->step(self, EventKind::wait, word, caller);
  engine->check_memory(word);
  if (*word != expected) {
    engine->emit(self, *word, sizeof *word, kFailed);
    return -EAGAIN;
  }
  const bool spurious = engine->is_spurious(self, &NondeterminismOptions::spurious_wakeups);
  engine->emit(self, *word, sizeof *word, spurious ? kSpurious : 0);
  if (spurious) return 0;
  self.wait.futex_mask = mask;
  const bool woken =
      engine->sleep(self, EventKind::wake, word, caller, word, *deadline) == WaitResult::ready;
  engine->emit(self);
  return woken ? 0 : -ETIMEDOUT;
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

long dispatch(Thread& self, long number, const Arguments& arguments, Caller caller) {
  switch (number) {
    case SYS_futex: return futex(self, arguments, caller);
    case SYS_getpid: return kVirtualProcessId;
    case SYS_gettid: return virtual_thread_id(self);
    case SYS_sched_yield: yield(self, caller); return 0;
    case SYS_getrandom:
      fill_with_entropy(self, {reinterpret_cast<std::byte*>(arguments[0]),
                               static_cast<std::size_t>(arguments[1])});
      return arguments[1];
    case SYS_clock_gettime:
      *reinterpret_cast<timespec*>(arguments[1]) =
          read_clock(self, static_cast<clockid_t>(arguments[0]), caller);
      return 0;
    case SYS_clone:
    case SYS_clone3:
    case SYS_tkill:
    case SYS_tgkill: unsupported("makes raw system call " + std::to_string(number));
    default: return cpu::system_call(number, arguments);
  }
}

}  // namespace

long futex(Thread& self, const Arguments& arguments, Caller caller) {
  const auto* word = reinterpret_cast<const std::uint32_t*>(arguments[0]);
  const auto operation = static_cast<int>(arguments[1]);
  const auto value = static_cast<std::uint32_t>(arguments[2]);
  const auto* time = reinterpret_cast<const timespec*>(arguments[3]);
  const auto mask = static_cast<std::uint32_t>(arguments[5]);
  const clockid_t clock =
      (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return futex_wait(self, word, value, time == nullptr ? kNever : deadline_after(*time),
                        FUTEX_BITSET_MATCH_ANY, caller);
    case FUTEX_WAIT_BITSET:
      return futex_wait(self, word, value, time == nullptr ? kNever : deadline_at(clock, *time),
                        mask, caller);
    case FUTEX_WAKE:
      return futex_wake(self, word, static_cast<int>(value), FUTEX_BITSET_MATCH_ANY, caller);
    case FUTEX_WAKE_BITSET: return futex_wake(self, word, static_cast<int>(value), mask, caller);
    default: unsupported("uses futex operation " + std::to_string(operation & FUTEX_CMD_MASK));
  }
}

STRESSMIN_EXPORT long syscall(long number, ...) noexcept {
  Arguments arguments{};
  std::va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);
  va_end(list);
  const long result = this_thread == nullptr
                          ? cpu::system_call(number, arguments)
                          : dispatch(*this_thread, number, arguments, Caller::here());
  constexpr long kHighestErrno = 4095;
  return result < 0 && result >= -kHighestErrno ? with_errno(static_cast<int>(-result)) : result;
}

}  // namespace stressmin
