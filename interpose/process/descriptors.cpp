// Making, reading and writing descriptors that can block.

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "interpose/primitives.hpp"
#include "interpose/process/readiness.hpp"
#include "interpose/real.hpp"

namespace stressmin {
namespace {

enum class Source : std::uint8_t { file, random_device, channel };

Source source_of(int descriptor) {
  if (channel_of(descriptor) != Channel::unknown) return Source::channel;
  struct stat status {};
  if (::fstat(descriptor, &status) != 0) return Source::file;
  if (S_ISCHR(status.st_mode) &&
      (status.st_rdev == makedev(1, 8) || status.st_rdev == makedev(1, 9))) {
    return Source::random_device;
  }
  const bool is_anonymous = (status.st_mode & S_IFMT) == 0;  // a timerfd, say
  return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || is_anonymous ? Source::channel
                                                                              : Source::file;
}

bool blocks(int descriptor, int flags) {
  return (flags & MSG_DONTWAIT) == 0 && (::fcntl(descriptor, F_GETFL) & O_NONBLOCK) == 0;
}

/// Makes one step that waits until the descriptor is ready, if it would block, and then acts.
auto transfer(EventKind kind, int descriptor, int flags, Caller caller, auto act) {
  Thread& self = *this_thread;
  engine->step(self, kind, reinterpret_cast<void*>(static_cast<std::intptr_t>(descriptor)), caller);
  pollfd entry{.fd = descriptor,
               .events = kind == EventKind::send ? short{POLLOUT} : short{POLLIN}};
  await_descriptors(self, {&entry, 1}, blocks(descriptor, flags) ? kNever : Instant(), caller);
  const auto result = act();
  if (result > 0) {
    engine->state().loops.spin.progress(self);
    self.spin.took_input = true;
  }
  wake_ready_waiters();
  return result;
}

auto receive(int descriptor, int flags, Caller caller, auto act) {
  if (this_thread == nullptr) return act();
  if (source_of(descriptor) == Source::channel) {
    return transfer(EventKind::receive, descriptor, flags, caller, act);
  }
  this_thread->spin.took_input = true;
  return act();
}

auto send_whole(int descriptor, int flags, Caller caller, auto act) {
  if (this_thread == nullptr) return act();
  if (descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO)
    publish_through_descriptor(*this_thread);
  if (channel_of(descriptor) != Channel::unknown) {
    return transfer(EventKind::send, descriptor, flags, caller, act);
  }
  const auto result = act();
  wake_ready_waiters();
  return result;
}

/// A writable stream has room for PIPE_BUF bytes. More than that could block for real.
ssize_t send_bytes(int descriptor, const void* buffer, std::size_t size, int flags, Caller caller,
                   auto act) {
  const auto* bytes = static_cast<const char*>(buffer);
  if (this_thread == nullptr || size <= PIPE_BUF || channel_of(descriptor) != Channel::stream ||
      !blocks(descriptor, flags)) {
    return send_whole(descriptor, flags, caller, [&] { return act(bytes, size); });
  }
  std::size_t sent = 0;
  while (sent < size) {
    const ssize_t count = send_whole(descriptor, flags, caller, [&] {
      return act(bytes + sent, std::min<std::size_t>(size - sent, PIPE_BUF));
    });
    if (count < 0) return sent == 0 ? count : static_cast<ssize_t>(sent);
    sent += static_cast<std::size_t>(count);
  }
  return static_cast<ssize_t>(sent);
}

ssize_t read_bytes(int descriptor, void* buffer, std::size_t size, Caller caller) {
  if (this_thread != nullptr && source_of(descriptor) == Source::random_device) {
    fill_with_entropy(*this_thread, {static_cast<std::byte*>(buffer), size});
    return static_cast<ssize_t>(size);
  }
  return receive(descriptor, 0, caller, [&] { return REAL(read)(descriptor, buffer, size); });
}

int adopt_pair(int result, const int* ends, Channel channel) {
  if (result != 0 || this_thread == nullptr) return result;
  set_channel(ends[0], channel);
  set_channel(ends[1], channel);
  return 0;
}

int adopt(int descriptor, Channel channel) {
  if (this_thread != nullptr) set_channel(descriptor, channel);
  return descriptor;
}

}  // namespace

STRESSMIN_EXPORT int pipe(int ends[2]) noexcept {
  return adopt_pair(REAL(pipe)(ends), ends, Channel::stream);
}

STRESSMIN_EXPORT int pipe2(int ends[2], int flags) noexcept {
  return adopt_pair(REAL(pipe2)(ends, flags), ends, Channel::stream);
}

STRESSMIN_EXPORT int socketpair(int domain, int type, int protocol, int ends[2]) noexcept {
  const bool is_stream = (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) == SOCK_STREAM;
  return adopt_pair(REAL(socketpair)(domain, type, protocol, ends), ends,
                    is_stream ? Channel::stream : Channel::messages);
}

STRESSMIN_EXPORT int eventfd(unsigned count, int flags) noexcept {
  return adopt(REAL(eventfd)(count, flags), Channel::messages);
}

STRESSMIN_EXPORT int dup(int from) noexcept { return adopt(REAL(dup)(from), channel_of(from)); }

STRESSMIN_EXPORT int dup2(int from, int to) noexcept {
  return adopt(REAL(dup2)(from, to), channel_of(from));
}

STRESSMIN_EXPORT int close(int descriptor) {
  if (this_thread == nullptr) return REAL(close)(descriptor);
  if (descriptor >= 0 && descriptor <= STDERR_FILENO) engine->status().raise(Notice::lasting_state);
  const auto act = [&] {
    set_channel(descriptor, Channel::unknown);
    return REAL(close)(descriptor);
  };
  return send_whole(descriptor, MSG_DONTWAIT, Caller::here(), act);
}

STRESSMIN_EXPORT int chdir(const char* path) noexcept {
  if (this_thread != nullptr) engine->status().raise(Notice::lasting_state);
  return REAL(chdir)(path);
}

STRESSMIN_EXPORT int fchdir(int directory) noexcept {
  if (this_thread != nullptr) engine->status().raise(Notice::lasting_state);
  return REAL(fchdir)(directory);
}

STRESSMIN_EXPORT ssize_t read(int descriptor, void* buffer, std::size_t size) {
  return read_bytes(descriptor, buffer, size, Caller::here());
}

STRESSMIN_EXPORT ssize_t __read_chk(int descriptor, void* buffer, std::size_t size,
                                    std::size_t room) {
  if (size > room) return REAL(__read_chk)(descriptor, buffer, size, room);
  return read_bytes(descriptor, buffer, size, Caller::here());
}

STRESSMIN_EXPORT ssize_t readv(int descriptor, const iovec* parts, int count) {
  return receive(descriptor, 0, Caller::here(),
                 [&] { return REAL(readv)(descriptor, parts, count); });
}

STRESSMIN_EXPORT ssize_t recv(int descriptor, void* buffer, std::size_t size, int flags) {
  return receive(descriptor, flags, Caller::here(),
                 [&] { return REAL(recv)(descriptor, buffer, size, flags); });
}

STRESSMIN_EXPORT ssize_t recvfrom(int descriptor, void* buffer, std::size_t size, int flags,
                                  sockaddr* from, socklen_t* length) {
  return receive(descriptor, flags, Caller::here(),
                 [&] { return REAL(recvfrom)(descriptor, buffer, size, flags, from, length); });
}

STRESSMIN_EXPORT ssize_t recvmsg(int descriptor, msghdr* message, int flags) {
  return receive(descriptor, flags, Caller::here(),
                 [&] { return REAL(recvmsg)(descriptor, message, flags); });
}

STRESSMIN_EXPORT int accept(int descriptor, sockaddr* from, socklen_t* length) {
  return receive(descriptor, 0, Caller::here(),
                 [&] { return REAL(accept)(descriptor, from, length); });
}

STRESSMIN_EXPORT int accept4(int descriptor, sockaddr* from, socklen_t* length, int flags) {
  return receive(descriptor, 0, Caller::here(),
                 [&] { return REAL(accept4)(descriptor, from, length, flags); });
}

STRESSMIN_EXPORT int eventfd_read(int descriptor, eventfd_t* value) {
  return read_bytes(descriptor, value, sizeof *value, Caller::here()) < 0 ? -1 : 0;
}

STRESSMIN_EXPORT int eventfd_write(int descriptor, eventfd_t value) {
  return send_whole(descriptor, 0, Caller::here(),
                    [&] { return REAL(eventfd_write)(descriptor, value); });
}

STRESSMIN_EXPORT ssize_t write(int descriptor, const void* buffer, std::size_t size) {
  return send_bytes(
      descriptor, buffer, size, 0, Caller::here(),
      [&](const char* part, std::size_t n) { return REAL(write)(descriptor, part, n); });
}

STRESSMIN_EXPORT ssize_t send(int descriptor, const void* buffer, std::size_t size, int flags) {
  return send_bytes(
      descriptor, buffer, size, flags, Caller::here(),
      [&](const char* part, std::size_t n) { return REAL(send)(descriptor, part, n, flags); });
}

STRESSMIN_EXPORT ssize_t writev(int descriptor, const iovec* parts, int count) {
  return send_whole(descriptor, 0, Caller::here(),
                    [&] { return REAL(writev)(descriptor, parts, count); });
}

STRESSMIN_EXPORT ssize_t sendmsg(int descriptor, const msghdr* message, int flags) {
  return send_whole(descriptor, flags, Caller::here(),
                    [&] { return REAL(sendmsg)(descriptor, message, flags); });
}

}  // namespace stressmin
