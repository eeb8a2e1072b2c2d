// The functions of libc that are no more than a system call. The trap would catch them too. By name
// they are ten times cheaper, work where the kernel cannot trap, and have the test for their
// caller, which makes their buffers its accesses.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <unistd.h>
#include <cstdarg>
#include <ctime>

#include "monitor/interpose/real.hpp"

namespace stressmin {
namespace {

[[gnu::always_inline]] inline long blocking_call(long number, auto... arguments) {
  return with_errno_of(model(number, true, arguments...));
}
[[gnu::always_inline]] inline long plain_call(long number, auto... arguments) {
  return with_errno_of(model(number, false, arguments...));
}

}  // namespace

#define STRESSMIN_FORWARD(Result, name, parameters, exceptions, arguments, call)      \
  STRESSMIN_EXPORT Result name parameters exceptions {                                \
    return this_thread == nullptr ? REAL(name) arguments : static_cast<Result>(call); \
  }                                                                                   \
  static_assert(true)

/// These are the cancellation points.
#define STRESSMIN_BLOCKING(Result, name, parameters, arguments, ...) \
  STRESSMIN_FORWARD(Result, name, parameters, , arguments, blocking_call(__VA_ARGS__))
#define STRESSMIN_PLAIN(Result, name, parameters, arguments, ...) \
  STRESSMIN_FORWARD(Result, name, parameters, noexcept, arguments, plain_call(__VA_ARGS__))

STRESSMIN_BLOCKING(ssize_t, read, (int fd, void* to, size_t size), (fd, to, size), SYS_read, fd, to,
                   size);
STRESSMIN_BLOCKING(ssize_t, write, (int fd, const void* from, size_t size), (fd, from, size),
                   SYS_write, fd, from, size);
STRESSMIN_BLOCKING(ssize_t, readv, (int fd, const iovec* parts, int count), (fd, parts, count),
                   SYS_readv, fd, parts, count);
STRESSMIN_BLOCKING(ssize_t, writev, (int fd, const iovec* parts, int count), (fd, parts, count),
                   SYS_writev, fd, parts, count);
STRESSMIN_BLOCKING(ssize_t, pread, (int fd, void* to, size_t size, off_t at), (fd, to, size, at),
                   SYS_pread64, fd, to, size, at);
STRESSMIN_BLOCKING(ssize_t, pread64, (int fd, void* to, size_t size, off_t at), (fd, to, size, at),
                   SYS_pread64, fd, to, size, at);
STRESSMIN_BLOCKING(ssize_t, pwrite, (int fd, const void* from, size_t size, off_t at),
                   (fd, from, size, at), SYS_pwrite64, fd, from, size, at);
STRESSMIN_BLOCKING(ssize_t, pwrite64, (int fd, const void* from, size_t size, off_t at),
                   (fd, from, size, at), SYS_pwrite64, fd, from, size, at);
STRESSMIN_BLOCKING(ssize_t, recv, (int fd, void* to, size_t size, int flags), (fd, to, size, flags),
                   SYS_recvfrom, fd, to, size, flags);
STRESSMIN_BLOCKING(ssize_t, send, (int fd, const void* from, size_t size, int flags),
                   (fd, from, size, flags), SYS_sendto, fd, from, size, flags);
STRESSMIN_BLOCKING(ssize_t, recvfrom,
                   (int fd, void* to, size_t size, int flags, sockaddr* peer, socklen_t* length),
                   (fd, to, size, flags, peer, length), SYS_recvfrom, fd, to, size, flags, peer,
                   length);
STRESSMIN_BLOCKING(ssize_t, sendto,
                   (int fd, const void* from, size_t size, int flags, const sockaddr* peer,
                    socklen_t length),
                   (fd, from, size, flags, peer, length), SYS_sendto, fd, from, size, flags, peer,
                   length);
STRESSMIN_BLOCKING(ssize_t, recvmsg, (int fd, msghdr* message, int flags), (fd, message, flags),
                   SYS_recvmsg, fd, message, flags);
STRESSMIN_BLOCKING(ssize_t, sendmsg, (int fd, const msghdr* message, int flags),
                   (fd, message, flags), SYS_sendmsg, fd, message, flags);
STRESSMIN_BLOCKING(int, accept, (int fd, sockaddr* peer, socklen_t* length), (fd, peer, length),
                   SYS_accept, fd, peer, length);
STRESSMIN_BLOCKING(int, accept4, (int fd, sockaddr* peer, socklen_t* length, int flags),
                   (fd, peer, length, flags), SYS_accept4, fd, peer, length, flags);
STRESSMIN_BLOCKING(int, connect, (int fd, const sockaddr* peer, socklen_t length),
                   (fd, peer, length), SYS_connect, fd, peer, length);
STRESSMIN_BLOCKING(int, close, (int fd), (fd), SYS_close, fd);
STRESSMIN_BLOCKING(int, poll, (pollfd * entries, nfds_t count, int timeout),
                   (entries, count, timeout), SYS_poll, entries, count, timeout);
STRESSMIN_BLOCKING(int, select,
                   (int count, fd_set* in, fd_set* out, fd_set* urgent, timeval* timeout),
                   (count, in, out, urgent, timeout), SYS_select, count, in, out, urgent, timeout);
STRESSMIN_BLOCKING(int, epoll_wait, (int fd, epoll_event* events, int room, int timeout),
                   (fd, events, room, timeout), SYS_epoll_wait, fd, events, room, timeout);
STRESSMIN_BLOCKING(int, epoll_pwait,
                   (int fd, epoll_event* events, int room, int timeout, const sigset_t* mask),
                   (fd, events, room, timeout, mask), SYS_epoll_pwait, fd, events, room, timeout,
                   mask);
STRESSMIN_BLOCKING(int, pause, (), (), SYS_pause);

STRESSMIN_PLAIN(int, pipe, (int ends[2]), (ends), SYS_pipe, ends);
STRESSMIN_PLAIN(int, pipe2, (int ends[2], int flags), (ends, flags), SYS_pipe2, ends, flags);
STRESSMIN_PLAIN(int, eventfd, (unsigned count, int flags), (count, flags), SYS_eventfd2, count,
                flags);
STRESSMIN_PLAIN(int, timerfd_create, (int clock, int flags), (clock, flags), SYS_timerfd_create,
                clock, flags);
STRESSMIN_PLAIN(int, timerfd_settime,
                (int fd, int flags, const itimerspec* setting, itimerspec* old),
                (fd, flags, setting, old), SYS_timerfd_settime, fd, flags, setting, old);
STRESSMIN_PLAIN(int, epoll_create, (int size), (size), SYS_epoll_create, size);
STRESSMIN_PLAIN(int, epoll_create1, (int flags), (flags), SYS_epoll_create1, flags);
STRESSMIN_PLAIN(int, epoll_ctl, (int fd, int operation, int member, epoll_event* event),
                (fd, operation, member, event), SYS_epoll_ctl, fd, operation, member, event);
STRESSMIN_PLAIN(int, socket, (int family, int type, int protocol), (family, type, protocol),
                SYS_socket, family, type, protocol);
STRESSMIN_PLAIN(int, socketpair, (int family, int type, int protocol, int ends[2]),
                (family, type, protocol, ends), SYS_socketpair, family, type, protocol, ends);
STRESSMIN_PLAIN(int, bind, (int fd, const sockaddr* own, socklen_t length), (fd, own, length),
                SYS_bind, fd, own, length);
STRESSMIN_PLAIN(int, listen, (int fd, int backlog), (fd, backlog), SYS_listen, fd, backlog);
STRESSMIN_PLAIN(int, shutdown, (int fd, int how), (fd, how), SYS_shutdown, fd, how);
STRESSMIN_PLAIN(int, getsockname, (int fd, sockaddr* own, socklen_t* length), (fd, own, length),
                SYS_getsockname, fd, own, length);
STRESSMIN_PLAIN(int, getpeername, (int fd, sockaddr* peer, socklen_t* length), (fd, peer, length),
                SYS_getpeername, fd, peer, length);
STRESSMIN_PLAIN(int, dup, (int fd), (fd), SYS_dup, fd);
STRESSMIN_PLAIN(int, dup2, (int fd, int to), (fd, to), SYS_dup2, fd, to);
STRESSMIN_PLAIN(int, chdir, (const char* path), (path), SYS_chdir, path);
STRESSMIN_PLAIN(int, fchdir, (int fd), (fd), SYS_fchdir, fd);
STRESSMIN_PLAIN(int, kill, (pid_t id, int signal), (id, signal), SYS_kill, id, signal);

STRESSMIN_EXPORT int eventfd_read(int descriptor, eventfd_t* value) {
  if (this_thread == nullptr) return REAL(eventfd_read)(descriptor, value);
  return blocking_call(SYS_read, descriptor, value, sizeof *value) < 0 ? -1 : 0;
}

STRESSMIN_EXPORT int eventfd_write(int descriptor, eventfd_t value) {
  if (this_thread == nullptr) return REAL(eventfd_write)(descriptor, value);
  return blocking_call(SYS_write, descriptor, &value, sizeof value) < 0 ? -1 : 0;
}

STRESSMIN_EXPORT int ppoll(pollfd* entries, nfds_t count, const timespec* timeout,
                           const sigset_t* mask) {
  if (this_thread == nullptr) return REAL(ppoll)(entries, count, timeout, mask);
  timespec left = timeout == nullptr ? timespec() : *timeout;  // which the kernel overwrites
  return static_cast<int>(
      blocking_call(SYS_ppoll, entries, count, timeout == nullptr ? nullptr : &left, mask));
}

// These two are what _FORTIFY_SOURCE calls when it knows the size of the buffer.
STRESSMIN_EXPORT ssize_t __read_chk(int descriptor, void* to, size_t size, size_t room) {
  return this_thread == nullptr || size > room ? REAL(__read_chk)(descriptor, to, size, room)
                                               : blocking_call(SYS_read, descriptor, to, size);
}

STRESSMIN_EXPORT ssize_t __recv_chk(int descriptor, void* to, size_t size, size_t room, int flags) {
  return this_thread == nullptr || size > room
             ? REAL(__recv_chk)(descriptor, to, size, room, flags)
             : blocking_call(SYS_recvfrom, descriptor, to, size, flags);
}

STRESSMIN_EXPORT long syscall(long number, ...) noexcept {
  kernel::Arguments arguments{};
  std::va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);
  va_end(list);
  if (this_thread == nullptr) return with_errno_of(cpu::system_call(number, arguments));
  kernel::SystemCall call{*this_thread, number, arguments, Caller::here()};
  return with_errno_of(kernel::dispatch(call));
}

}  // namespace stressmin
