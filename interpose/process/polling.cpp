// poll, select and epoll.

#include <sys/epoll.h>
#include <sys/select.h>

#include <cerrno>
#include <vector>

#include "interpose/process/readiness.hpp"
#include "interpose/process/time.hpp"
#include "interpose/real.hpp"

namespace stressmin {
namespace {

Instant deadline_in(int milliseconds) {
  return milliseconds < 0 ? kNever : engine->clock().after(std::chrono::milliseconds(milliseconds));
}

int poll_until(std::span<pollfd> descriptors, std::optional<Instant> deadline, Caller caller) {
  if (!deadline) return with_errno(EINVAL);
  engine->step(*this_thread, EventKind::poll, nullptr, caller);
  return await_descriptors(*this_thread, descriptors, *deadline, caller);
}

int epoll_until(int set, epoll_event* events, int room, Instant deadline, Caller caller) {
  for (pollfd entry{.fd = set, .events = POLLIN};;) {
    poll_until({&entry, 1}, deadline, caller);
    const int count = REAL(epoll_wait)(set, events, room, 0);
    if (count != 0 || deadline <= engine->clock().now()) return count;
  }
}

int select_until(int count, fd_set* reads, fd_set* writes, fd_set* errors,
                 std::optional<Instant> deadline, Caller caller) {
  std::vector<pollfd> entries;
  for (int descriptor = 0; descriptor < count; ++descriptor) {
    const auto wants = [&](const fd_set* set, int event) {
      return set != nullptr && FD_ISSET(descriptor, set) ? event : 0;
    };
    const auto events =
        static_cast<short>(wants(reads, POLLIN) | wants(writes, POLLOUT) | wants(errors, POLLPRI));
    if (events != 0) entries.push_back({.fd = descriptor, .events = events});
  }
  if (poll_until(entries, deadline, caller) < 0) return -1;
  timeval at_once{};
  return REAL(select)(count, reads, writes, errors, &at_once);
}

int adopt_set(int set) {
  if (this_thread != nullptr) set_channel(set, Channel::messages);
  return set;
}

}  // namespace

STRESSMIN_EXPORT int poll(pollfd* descriptors, nfds_t count, int timeout) {
  if (this_thread == nullptr) return REAL(poll)(descriptors, count, timeout);
  return poll_until({descriptors, count}, deadline_in(timeout), Caller::here());
}

STRESSMIN_EXPORT int __poll_chk(pollfd* descriptors, nfds_t count, int timeout, std::size_t room) {
  if (this_thread == nullptr) return REAL(__poll_chk)(descriptors, count, timeout, room);
  return poll_until({descriptors, count}, deadline_in(timeout), Caller::here());
}

STRESSMIN_EXPORT int ppoll(pollfd* descriptors, nfds_t count, const timespec* timeout,
                           const sigset_t* mask) {
  if (this_thread == nullptr) return REAL(ppoll)(descriptors, count, timeout, mask);
  return poll_until({descriptors, count}, timeout == nullptr ? kNever : deadline_after(*timeout),
                    Caller::here());
}

STRESSMIN_EXPORT int select(int count, fd_set* reads, fd_set* writes, fd_set* errors,
                            timeval* timeout) {
  if (this_thread == nullptr) return REAL(select)(count, reads, writes, errors, timeout);
  using namespace std::chrono;
  const Instant deadline =
      timeout == nullptr
          ? kNever
          : engine->clock().after(seconds(timeout->tv_sec) + microseconds(timeout->tv_usec));
  const int ready = select_until(count, reads, writes, errors, deadline, Caller::here());
  if (timeout != nullptr && ready == 0) *timeout = {};
  return ready;
}

STRESSMIN_EXPORT int pselect(int count, fd_set* reads, fd_set* writes, fd_set* errors,
                             const timespec* timeout, const sigset_t* mask) {
  if (this_thread == nullptr) return REAL(pselect)(count, reads, writes, errors, timeout, mask);
  return select_until(count, reads, writes, errors,
                      timeout == nullptr ? kNever : deadline_after(*timeout), Caller::here());
}

STRESSMIN_EXPORT int epoll_create(int size) noexcept { return adopt_set(REAL(epoll_create)(size)); }

STRESSMIN_EXPORT int epoll_create1(int flags) noexcept {
  return adopt_set(REAL(epoll_create1)(flags));
}

STRESSMIN_EXPORT int epoll_ctl(int set, int operation, int descriptor,
                               epoll_event* event) noexcept {
  const int result = REAL(epoll_ctl)(set, operation, descriptor, event);
  if (this_thread == nullptr || result != 0) return result;
  if (operation == EPOLL_CTL_ADD && channel_of(descriptor) == Channel::unknown) {
    set_channel(set, Channel::unknown);
  }
  wake_ready_waiters();
  return 0;
}

STRESSMIN_EXPORT int epoll_wait(int set, epoll_event* events, int room, int timeout) {
  if (this_thread == nullptr) return REAL(epoll_wait)(set, events, room, timeout);
  return epoll_until(set, events, room, deadline_in(timeout), Caller::here());
}

STRESSMIN_EXPORT int epoll_pwait(int set, epoll_event* events, int room, int timeout,
                                 const sigset_t* mask) {
  if (this_thread == nullptr) return REAL(epoll_pwait)(set, events, room, timeout, mask);
  return epoll_until(set, events, room, deadline_in(timeout), Caller::here());
}

}  // namespace stressmin
