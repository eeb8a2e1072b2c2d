#include "monitor/kernel/descriptors/readiness.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <ctime>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/signals/delivery.hpp"

namespace stressmin::kernel {
namespace {

/// Calls `visit` for the description, and for all that it watches if it is an epoll set.
void for_each_watched(Description& description, const std::function<void(Description&)>& visit) {
  visit(description);
  for (const auto& [number, member] : description.members) {
    const SharedDescription watched = member.description.lock();
    if (watched != nullptr && watched->number >= 0) for_each_watched(*watched, visit);
  }
}

Instant next_expiry(const std::vector<Interest>& interests) {
  Instant next = kNever;
  for (const Interest& interest : interests)
    for_each_watched(*interest.description, [&](const Description& each) {
      next = std::min(next, each.countdown.deadline());
    });
  return next;
}

bool watches_outside(const std::vector<Interest>& interests) {
  bool is_outside = false;
  for (const Interest& interest : interests)
    for_each_watched(*interest.description,
                     [&](const Description& each) { is_outside |= each.is_outside; });
  return is_outside;
}

long take_count(const Description& description, std::uint64_t& count) {
  return without_blocking(
      description, [&] { return native(SYS_read, description.number, &count, sizeof count); });
}

bool is_readable(const Description& description) {
  pollfd entry{.fd = description.number, .events = POLLIN};
  return native(SYS_poll, &entry, 1, 0) > 0;
}

void refresh_one(Description& description, const Thread& thread) {
  std::uint64_t count = 0;
  if (description.kind == Description::Kind::timer) {
    count = description.countdown.take_expirations();
  } else if (description.kind == Description::Kind::signals) {
    const bool is_due = (pending_signals(thread) & description.signal_set) != 0;
    if (is_due == is_readable(description)) return;
    if (!is_due) take_count(description, count);
    count = is_due ? 1 : 0;
  }
  if (count != 0) native(SYS_write, description.number, &count, sizeof count);
}

signalfd_siginfo as_record(const siginfo_t& info) {
  signalfd_siginfo record{.ssi_signo = static_cast<std::uint32_t>(info.si_signo),
                          .ssi_code = info.si_code};
  if (info.si_code == SI_TIMER) {
    record.ssi_tid = static_cast<std::uint32_t>(info.si_timerid);
    record.ssi_overrun = static_cast<std::uint32_t>(info.si_overrun);
  } else {
    record.ssi_pid = static_cast<std::uint32_t>(info.si_pid);
    record.ssi_uid = info.si_uid;
  }
  if (info.si_signo == SIGCHLD && info.si_code > 0) {
    record.ssi_status = info.si_status;
  } else {
    record.ssi_int = info.si_int;
    record.ssi_ptr = reinterpret_cast<std::uintptr_t>(info.si_ptr);
  }
  return record;
}

long open_modelled(int flags, Description::Kind kind, std::string_view name) {
  if ((flags & ~(O_CLOEXEC | O_NONBLOCK)) != 0) return -EINVAL;
  return adopt_as(native(SYS_eventfd2, 0, flags), kind, name);
}

/// Makes a step on a timerfd.
long on_timer(SystemCall& call, EventKind kind, const std::function<long(Description&)>& act) {
  engine->step(call.self, kind, object_of(call.get<int>(0)).address(), call.caller);
  const SharedDescription timer = describe(call.get<int>(0));
  if (timer == nullptr || timer->kind != Description::Kind::timer)
    return emit_result(call.self, timer == nullptr ? -EBADF : -EINVAL);
  refresh(*timer, call.self);
  call.self.loop.took_input = true;
  return emit_result(call.self, act(*timer));
}

}  // namespace

void refresh(Description& description, const Thread& thread) {
  for_each_watched(description, [&](Description& each) { refresh_one(each, thread); });
}

Readiness readiness_of(std::vector<Interest> interests, const Thread& thread) {
  Readiness readiness{.wake_at = next_expiry(interests), .is_outside = watches_outside(interests)};
  std::vector<pollfd> entries;
  for (const Interest& interest : interests) {
    readiness.uses.push_back(interest.description.get());

    entries.push_back({.events = interest.events});
  }
  readiness.is_ready = [&thread, interests = std::move(interests), entries = std::move(entries),
                        planned = readiness.wake_at, was_outside = readiness.is_outside]() mutable {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      refresh(*interests[i].description, thread);
      entries[i].fd = interests[i].description->number;
    }
    // The thread has to wait in another way if a timer has been set or an epoll set has grown.
    return native(SYS_poll, entries.data(), entries.size(), 0) != 0 ||
           next_expiry(interests) != planned || watches_outside(interests) != was_outside;
  };
  return readiness;
}

long read_modelled(Description& description, const Thread& self, std::span<std::byte> buffer) {
  if (description.kind == Description::Kind::timer) {
    refresh(description, self);
    return without_blocking(description, [&] {
      return native(SYS_read, description.number, buffer.data(), buffer.size());
    });
  }
  if (buffer.size() < sizeof(signalfd_siginfo)) return -EINVAL;
  std::size_t size = 0;
  for (; size + sizeof(signalfd_siginfo) <= buffer.size(); size += sizeof(signalfd_siginfo)) {
    const std::optional<siginfo_t> info = take_signal(self, description.signal_set);
    if (!info) break;
    const signalfd_siginfo record = as_record(*info);
    std::memcpy(&buffer[size], &record, sizeof record);
  }
  refresh(description, self);
  return size == 0 ? -EAGAIN : static_cast<long>(size);
}

long sys_timerfd_create(SystemCall& call) {
  const auto clock = call.get<clockid_t>(0);
  if (!can_time_waits(clock) && clock != CLOCK_BOOTTIME) return -EINVAL;
  const long result = open_modelled(call.get<int>(1), Description::Kind::timer, "timerfd");
  if (result >= 0) describe(static_cast<int>(result))->countdown = Countdown(clock);
  return result;
}

long sys_timerfd_settime(SystemCall& call) {
  return on_timer(call, EventKind::set_timer, [&](Description& timer) -> long {
    const itimerspec old = timer.countdown.get();
    if (call.arguments[2] == 0) return -EFAULT;
    if (!timer.countdown.set(call.self, *call.get<itimerspec*>(2),
                             (call.get<int>(1) & TFD_TIMER_ABSTIME) != 0))
      return -EINVAL;
    if (auto* previous = call.get<itimerspec*>(3)) *previous = old;
    std::uint64_t stale = 0;
    take_count(timer, stale);
    timer.object.release(call.self);
    wake_ready_waiters();
    return 0;
  });
}

long sys_timerfd_gettime(SystemCall& call) {
  return on_timer(call, EventKind::poll, [&](const Description& timer) -> long {
    *call.get<itimerspec*>(1) = timer.countdown.get();
    return 0;
  });
}

long sys_signalfd(SystemCall& call) {
  const int flags = call.number == SYS_signalfd4 ? call.get<int>(3) : 0;
  const long result = call.get<int>(0) == -1
                          ? open_modelled(flags, Description::Kind::signals, "signalfd")
                          : call.get<int>(0);
  const SharedDescription description = describe(static_cast<int>(result));
  if (description == nullptr) return result < 0 ? result : -EBADF;
  if (description->kind != Description::Kind::signals) return -EINVAL;
  description->signal_set = blockable(*call.get<SignalSet*>(1));
  wake_ready_waiters();
  return result;
}

}  // namespace stressmin::kernel
