// poll, select and epoll.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "monitor/kernel/descriptors/readiness.hpp"
#include "monitor/kernel/handlers.hpp"

namespace stressmin::kernel {
namespace {

std::optional<Instant> deadline_in_milliseconds(int milliseconds) {
  return milliseconds < 0 ? kNever : engine->clock().after(std::chrono::milliseconds(milliseconds));
}

std::optional<Instant> deadline_in(const timespec* timeout) {
  return timeout == nullptr ? kNever : deadline_after(*timeout);
}

/// Linux leaves the time that was not slept in the timeout.
std::chrono::nanoseconds left_until(Instant deadline) {
  return std::max(deadline - engine->clock().now(), Instant());
}

Object object_of_all(std::span<const pollfd> entries) {
  constexpr std::size_t kMostNamed = 3;
  std::string name;
  std::size_t count = 0;
  for (const pollfd& entry : entries) {
    if (entry.fd >= 0 && ++count <= kMostNamed)
      name += (count == 1 ? "" : " or ") + object_of(entry.fd).name();
  }
  return Object(count == 0 ? "no descriptor" : count > kMostNamed ? name + " or others" : name);
}

long poll_until(SystemCall& call, std::span<pollfd> entries, std::optional<Instant> deadline,
                const std::uint64_t* mask) {
  if (!deadline) return -EINVAL;
  Wait wait{EventKind::poll, object_of_all(entries), *deadline, false, mask};
  std::vector<Interest> interests;
  const long result = retry(
      call, wait,
      [&]() -> long {
        interests.clear();
        for (const pollfd& entry : entries) {
          if (SharedDescription description = describe(entry.fd))
            interests.push_back({std::move(description), entry.events});
        }
        for (const Interest& interest : interests) refresh(*interest.description, call.self);
        const long ready = native(SYS_poll, entries.data(), entries.size(), 0);
        for (const pollfd& entry : entries) {
          if (ready > 0 && entry.revents != 0) object_of(entry.fd).acquire(call.self);
        }
        return ready == 0 ? -EAGAIN : ready;
      },
      [&] { return readiness_of(interests, call.self); });
  return result == -EAGAIN ? 0 : result;
}

long select_until(SystemCall& call, std::optional<Instant> deadline, const std::uint64_t* mask) {
  constexpr std::array<short, 3> kAsked = {POLLIN, POLLOUT, POLLPRI};
  constexpr std::array<short, 3> kReported = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR,
                                              POLLPRI};
  const auto count = call.get<int>(0);
  if (count < 0) return -EINVAL;
  const auto word_of = [&](std::size_t set, int descriptor) -> std::uint64_t& {
    return call.get<std::uint64_t*>(set + 1)[descriptor / 64];
  };
  std::vector<pollfd> entries;
  for (int descriptor = 0; descriptor < count; ++descriptor) {
    int events = 0;
    for (std::size_t set = 0; set < kAsked.size(); ++set)
      events |=
          call.arguments[set + 1] != 0 && (word_of(set, descriptor) >> descriptor % 64 & 1) != 0
              ? kAsked[set]
              : 0;
    if (events != 0) entries.push_back({.fd = descriptor, .events = static_cast<short>(events)});
  }

  long ready = 0;
  for (bool goes_on = true; goes_on;) {
    const long result = poll_until(call, entries, deadline, mask);
    if (result < 0) return result;
    for (pollfd& entry : entries) {
      if ((entry.revents & POLLNVAL) != 0) return -EBADF;
      int answered = 0;
      for (std::size_t set = 0; set < kAsked.size(); ++set)
        answered |= (entry.revents & kReported[set]) != 0 ? entry.events & kAsked[set] : 0;
      // poll reports a hang-up to everyone, and select only to readers.
      if (entry.revents != 0 && answered == 0) entry.fd = -1;
      entry.revents = static_cast<short>(answered);
      ready += std::popcount(static_cast<unsigned>(answered));
    }
    goes_on = result > 0 && ready == 0;
  }
  for (std::size_t set = 0; set < kAsked.size(); ++set) {
    if (call.arguments[set + 1] == 0) continue;
    for (int descriptor = 0; descriptor < count; descriptor += 64) word_of(set, descriptor) = 0;
    for (const pollfd& entry : entries) {
      if ((entry.revents & kAsked[set]) != 0)
        word_of(set, entry.fd) |= std::uint64_t{1} << entry.fd % 64;
    }
  }
  return ready;
}

void acquire_ready_members(const Thread& self, const Description& set,
                           std::span<const epoll_event> events) {
  set.object.acquire(self);
  if (engine->analysis().listener() == nullptr) return;
  for (const auto& [number, member] : set.members) {
    const std::uint64_t data = member.data;
    const SharedDescription description = member.description.lock();
    if (description != nullptr && std::ranges::any_of(events, [&](const epoll_event& event) {
          return event.data.u64 == data;
        }))
      description->object.acquire(self);
  }
}

long epoll_until(SystemCall& call, std::optional<Instant> deadline, const std::uint64_t* mask) {
  if (!deadline) return -EINVAL;
  Wait wait{EventKind::poll, object_of(call.get<int>(0)), *deadline, false, mask};
  SharedDescription set;
  const long result = retry(
      call, wait,
      [&]() -> long {
        if (set == nullptr) set = describe(call.get<int>(0));
        if (set == nullptr) return -EBADF;
        refresh(*set, call.self);
        auto* events = call.get<epoll_event*>(1);
        const long ready = native(SYS_epoll_wait, set->number, events, call.arguments[2], 0);
        if (ready > 0)
          acquire_ready_members(call.self, *set, {events, static_cast<std::size_t>(ready)});
        return ready == 0 ? -EAGAIN : ready;
      },
      [&] {
        return readiness_of({{set, POLLIN}}, call.self);
      });
  return result == -EAGAIN ? 0 : result;
}

}  // namespace

long sys_poll(SystemCall& call) {
  return poll_until(call, {call.get<pollfd*>(0), call.get<unsigned>(1)},
                    deadline_in_milliseconds(call.get<int>(2)), nullptr);
}

long sys_ppoll(SystemCall& call) {
  auto* timeout = call.get<timespec*>(2);
  const std::optional<Instant> deadline = deadline_in(timeout);
  const long result = poll_until(call, {call.get<pollfd*>(0), call.get<unsigned>(1)}, deadline,
                                 call.get<std::uint64_t*>(3));
  if (deadline && *deadline != kNever) *timeout = as_timespec(left_until(*deadline));
  return result;
}

long sys_select(SystemCall& call) {
  using namespace std::chrono;
  auto* timeout = call.get<timeval*>(4);
  if (timeout != nullptr && (timeout->tv_sec < 0 || timeout->tv_usec < 0)) return -EINVAL;
  const Instant deadline =
      timeout == nullptr
          ? kNever
          : engine->clock().after(length_of({timeout->tv_sec}) + microseconds(timeout->tv_usec));
  const long result = select_until(call, deadline, nullptr);
  if (deadline != kNever) *timeout = as_timeval(left_until(deadline));
  return result;
}

long sys_pselect6(SystemCall& call) {
  auto* timeout = call.get<timespec*>(4);
  const std::optional<Instant> deadline = deadline_in(timeout);
  const auto* const* mask = call.get<const std::uint64_t* const*>(5);
  const long result = select_until(call, deadline, mask == nullptr ? nullptr : *mask);
  if (deadline && *deadline != kNever) *timeout = as_timespec(left_until(*deadline));
  return result;
}

long sys_epoll_wait(SystemCall& call) {
  return epoll_until(call,
                     call.number == SYS_epoll_pwait2 ? deadline_in(call.get<timespec*>(3))
                                                     : deadline_in_milliseconds(call.get<int>(3)),
                     call.number == SYS_epoll_wait ? nullptr : call.get<std::uint64_t*>(4));
}

long sys_epoll_ctl(SystemCall& call) {
  engine->step_unless_alone(call.self, EventKind::epoll_ctl, object_of(call.get<int>(0)).address(),
                            call.caller);
  const long result = pass_on(call);
  if (result != 0) return emit_result(call.self, result);
  const SharedDescription set = describe(call.get<int>(0));
  if (call.get<int>(1) == EPOLL_CTL_DEL) {
    set->members.erase(call.get<int>(2));
  } else {
    set->members[call.get<int>(2)] = {describe(call.get<int>(2)),
                                      call.get<epoll_event*>(3)->data.u64};
  }
  set->object.release(call.self);
  wake_ready_waiters();
  return emit_result(call.self, 0);
}

}  // namespace stressmin::kernel
