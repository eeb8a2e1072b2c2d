// Reading and writing.

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <ctime>
#include <span>
#include <vector>

#include "monitor/engine/cancellation.hpp"
#include "monitor/kernel/descriptors/readiness.hpp"
#include "monitor/kernel/descriptors/sockets.hpp"
#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/files/paths.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/processes/pass_or_fail.hpp"
#include "monitor/kernel/signals/delivery.hpp"
#include "monitor/kernel/threads.hpp"

namespace stressmin::kernel {
namespace {

/// Any of the calls that read or write, in the form of the most general one.
struct Transfer {
  EventKind kind;  // receive or send
  int descriptor;
  std::span<const iovec> parts;
  int flags = 0;
  msghdr* message = nullptr;  // Only the calls for sockets have one. Its own parts do not count.
};

std::vector<iovec> without_first(std::span<const iovec> parts, std::size_t bytes) {
  std::vector<iovec> rest;
  for (const iovec& part : parts) {
    const std::size_t skipped = std::min(bytes, part.iov_len);
    bytes -= skipped;
    if (skipped < part.iov_len)
      rest.push_back({static_cast<char*>(part.iov_base) + skipped, part.iov_len - skipped});
  }
  return rest;
}

void access_parts(const SystemCall& call, EventKind kind, std::span<const iovec> parts,
                  std::size_t bytes) {
  for (const iovec& part : parts) {
    const std::size_t size = std::min(bytes, part.iov_len);
    access_buffer(call, kind, part.iov_base, size);
    bytes -= size;
  }
}

/// Another thread may have freed a buffer since it was announced.
void check_parts(const SystemCall& call, std::span<const iovec> parts) {
  for (const iovec& part : parts) {
    if (part.iov_len != 0 && !call.is_internal()) engine->check_memory(part.iov_base);
  }
}

void adopt_passed_descriptors(msghdr& message) {
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr;
       header = CMSG_NXTHDR(&message, header)) {
    if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS) continue;
    const std::size_t count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (const int descriptor : std::span(reinterpret_cast<const int*>(CMSG_DATA(header)), count))
      adopt(descriptor);
  }
}

long receive_message(const Description& socket, const Transfer& transfer, msghdr real) {
  SocketAddress sender;
  real.msg_name = &sender.storage;
  real.msg_namelen = sender.size;
  const long result = native(SYS_recvmsg, socket.number, &real, transfer.flags | MSG_DONTWAIT);
  if (result < 0 || transfer.message == nullptr) return result;
  sender.size = real.msg_namelen;
  translate_back(sender).give_to(transfer.message->msg_name, &transfer.message->msg_namelen);
  transfer.message->msg_controllen = real.msg_controllen;
  transfer.message->msg_flags = real.msg_flags;
  adopt_passed_descriptors(real);
  return result;
}

SocketAddress destination_of(const Transfer& transfer) {
  const bool has_one = transfer.kind == EventKind::send && transfer.message != nullptr;
  return {has_one ? transfer.message->msg_name : nullptr,
          has_one ? transfer.message->msg_namelen : 0};
}

long try_transfer(const SystemCall& call, Description& description, const Transfer& transfer) {
  using Kind = Description::Kind;
  const bool receives = transfer.kind == EventKind::receive;
  if (description.kind == Kind::socket) {
    msghdr real = transfer.message == nullptr ? msghdr() : *transfer.message;
    real.msg_iov = const_cast<iovec*>(transfer.parts.data());
    real.msg_iovlen = transfer.parts.size();
    const int flags = description.socket.is_tcp() ? transfer.flags & ~MSG_MORE : transfer.flags;
    const long result = receives ? receive_message(description, transfer, real)
                                 : send_message(description, destination_of(transfer), real,
                                                flags | MSG_DONTWAIT | MSG_NOSIGNAL);
    acknowledge_packets(description);
    return result;
  }
  if (transfer.message != nullptr) return -ENOTSOCK;
  if (description.kind == Kind::timer || description.kind == Kind::signals) {
    if (!receives || transfer.parts.empty()) return -EINVAL;
    return read_modelled(
        description, call.self,
        {static_cast<std::byte*>(transfer.parts[0].iov_base), transfer.parts[0].iov_len});
  }
  return without_blocking(description, [&] {
    // Unlike `read` and `write`, the vectored calls never ask a device about zero bytes.
    if (transfer.parts.size() == 1)
      return native(receives ? SYS_read : SYS_write, description.number, transfer.parts[0].iov_base,
                    transfer.parts[0].iov_len);
    return native(receives ? SYS_readv : SYS_writev, description.number, transfer.parts.data(),
                  transfer.parts.size());
  });
}

/// A datagram meets its receiver at the address that it is sent to.
Object meeting_point_of(const Transfer& transfer) {
  const SharedDescription description = describe(transfer.descriptor);
  if (description == nullptr || transfer.kind == EventKind::receive ||
      description->socket.type != SOCK_DGRAM)
    return object_of(transfer.descriptor);
  const SocketAddress address = destination_of(transfer);
  if (address.size != 0) return object_at(address);
  return description->socket.peer ? object_at(*description->socket.peer) : description->object;
}

void note_transferred(Thread& self, EventKind kind, const Object& object) {
  kind == EventKind::receive ? object.acquire(self) : object.release(self);
  engine->state().loops.note_progress(self);
  self.loop.took_input = true;
}

void raise_broken_pipe(Thread& self) {
  send_signal(own_signal(SIGPIPE, SI_USER), &self, Sender::kernel);
}

/// A blocking call returns only when all has been sent, or with MSG_WAITALL, received.
long transfer_through_channel(SystemCall& call, Transfer transfer) {
  const bool receives = transfer.kind == EventKind::receive;
  const std::span<const iovec> parts = transfer.parts;
  const std::size_t size = size_of(parts);
  Wait wait{transfer.kind, meeting_point_of(transfer)};
  SharedDescription description;
  const auto attempt = [&]() -> long {
    if (description == nullptr) {
      description = describe(transfer.descriptor);
      if (description == nullptr) return -EBADF;
      const bool blocks =
          (transfer.flags & (MSG_DONTWAIT | MSG_ERRQUEUE)) == 0 && would_block(*description);
      wait.deadline = blocks
                          ? deadline_by_option(*description, receives ? SO_RCVTIMEO : SO_SNDTIMEO)
                          : Instant();
      wait.restarts = wait.deadline == kNever;
    }
    if (receives && size == 0 && transfer.message == nullptr &&
        description->kind == Description::Kind::socket)
      return 0;
    if (!receives) check_parts(call, transfer.parts);
    const long result = try_transfer(call, *description, transfer);
    if (result >= 0 && receives) description->object.acquire(call.self);
    if (result > 0 || (result == 0 && !receives))
      note_transferred(call.self, transfer.kind, wait.object);
    return result;
  };

  std::vector<iovec> rest;
  msghdr plain{};
  for (std::size_t done = 0;;) {
    const long result = retry(call, wait, attempt, [&] {
      return readiness_of({{description, receives ? short{POLLIN} : short{POLLOUT}}}, call.self);
    });
    if (result == -EPIPE && (transfer.flags & MSG_NOSIGNAL) == 0 &&
        (done == 0 || description->kind == Description::Kind::pipe))
      raise_broken_pipe(call.self);
    if (result <= 0) return done == 0 ? result : static_cast<long>(done);
    done += static_cast<std::size_t>(result);
    const bool is_stream = description->kind == Description::Kind::pipe ||
                           description->kind == Description::Kind::device ||
                           description->socket.type == SOCK_STREAM;
    const bool wants_all = !receives || (transfer.flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
    if (done >= size || !is_stream || !wants_all || wait.deadline == Instant())
      return static_cast<long>(done);
    rest = without_first(parts, done);
    transfer.parts = rest;
    if (transfer.message != nullptr) transfer.message = &plain;
    wait.restarts = false;
  }
}

/// A file is always ready, but another thread may use it, or its position, at any time.
long transfer_with_file(SystemCall& call, const Transfer& transfer) {
  if (is_of_the_loader(call)) return pass_on(call);
  engine->step_unless_alone(call.self, transfer.kind, meeting_point_of(transfer).address(),
                            call.caller);
  if (transfer.kind == EventKind::send) check_parts(call, transfer.parts);
  const SharedDescription file = describe(transfer.descriptor);
  const long result = pass_on(call);
  if (result == -ENOSPC) note_result(result, transfer.descriptor, "", true);
  if (result >= 0 && file != nullptr) file->object.acquire(call.self);
  if (result > 0 && file != nullptr) note_transferred(call.self, transfer.kind, file->object);
  if (result > 0 && file != nullptr && transfer.kind == EventKind::send) note_modified(file->file);
  return emit_result(call.self, result);
}

long transfer_bytes(SystemCall& call, const Transfer& transfer, bool has_offset = false) {
  using Kind = Description::Kind;
  if (call.is_cancellation_point) cancellation_point(call.self, call.caller);
  const bool receives = transfer.kind == EventKind::receive;
  if (!receives) access_parts(call, EventKind::read, transfer.parts, SIZE_MAX);
  const SharedDescription description = describe(transfer.descriptor);
  const Kind kind = description == nullptr ? Kind::device : description->kind;
  long result = 0;
  if (kind == Kind::entropy && receives) {
    for (const iovec& part : transfer.parts)
      fill_with_entropy(call.self, {static_cast<std::byte*>(part.iov_base), part.iov_len});
    result = static_cast<long>(size_of(transfer.parts));
  } else if (kind <= Kind::entropy) {
    result = pass_on(call);
    if (!receives && result > 0 && transfer.descriptor <= STDERR_FILENO) {
      for (const iovec& part : transfer.parts)
        note_output({static_cast<const char*>(part.iov_base), part.iov_len});
    }
  } else {
    result = kind == Kind::file || has_offset ? transfer_with_file(call, transfer)
                                              : transfer_through_channel(call, transfer);
  }
  if (receives && result > 0)
    access_parts(call, EventKind::write, transfer.parts, static_cast<std::size_t>(result));
  return result;
}

long transfer_message(SystemCall& call, EventKind kind, msghdr* message, int flags) {
  if (message == nullptr) return -EFAULT;
  if (message->msg_iovlen > IOV_MAX) return -EMSGSIZE;
  return transfer_bytes(
      call, {kind, call.get<int>(0), {message->msg_iov, message->msg_iovlen}, flags, message});
}

EventKind direction(bool receives) { return receives ? EventKind::receive : EventKind::send; }

}  // namespace

long sys_read_or_write(SystemCall& call) {
  const iovec part{call.get<void*>(1), call.get<std::size_t>(2)};
  return transfer_bytes(call,
                        {direction(call.number == SYS_read || call.number == SYS_pread64),
                         call.get<int>(0),
                         {&part, 1}},
                        call.number == SYS_pread64 || call.number == SYS_pwrite64);
}

long sys_readv_or_writev(SystemCall& call) {
  const long number = call.number;
  if (call.get<unsigned>(2) > IOV_MAX || (call.arguments[1] == 0 && call.get<unsigned>(2) != 0))
    return pass_on(call);
  const bool has_offset = number != SYS_readv && number != SYS_writev && call.arguments[3] != -1;
  return transfer_bytes(
      call,
      {direction(number == SYS_readv || number == SYS_preadv || number == SYS_preadv2),
       call.get<int>(0),
       {call.get<const iovec*>(1), call.get<unsigned>(2)}},
      has_offset);
}

long sys_recvfrom_or_sendto(SystemCall& call) {
  const bool receives = call.number == SYS_recvfrom;
  iovec part{call.get<void*>(1), call.get<std::size_t>(2)};
  socklen_t* length = receives && call.arguments[4] != 0 ? call.get<socklen_t*>(5) : nullptr;
  msghdr message{.msg_name = call.get<void*>(4),
                 .msg_namelen = !receives           ? call.get<socklen_t>(5)
                                : length == nullptr ? 0
                                                    : *length,
                 .msg_iov = &part,
                 .msg_iovlen = 1};
  const long result = transfer_message(call, direction(receives), &message, call.get<int>(3));
  if (result >= 0 && length != nullptr) *length = message.msg_namelen;
  return result;
}

long sys_recvmsg_or_sendmsg(SystemCall& call) {
  return transfer_message(call, direction(call.number == SYS_recvmsg), call.get<msghdr*>(1),
                          call.get<int>(2));
}

long sys_recvmmsg_or_sendmmsg(SystemCall& call) {
  const bool receives = call.number == SYS_recvmmsg;
  int flags = call.get<int>(3);
  const auto* timeout = receives ? call.get<const timespec*>(4) : nullptr;
  const Instant deadline =
      timeout == nullptr ? kNever : deadline_after(*timeout).value_or(Instant());
  long count = 0;
  for (mmsghdr& each :
       std::span(call.get<mmsghdr*>(1), std::min<unsigned>(call.get<unsigned>(2), IOV_MAX))) {
    const long result =
        transfer_message(call, direction(receives), &each.msg_hdr, flags & ~MSG_WAITFORONE);
    if (result < 0) return count == 0 ? result : count;
    each.msg_len = static_cast<unsigned>(result);
    ++count;
    if ((flags & MSG_WAITFORONE) != 0) flags |= MSG_DONTWAIT;
    if (engine->clock().now() >= deadline) break;
  }
  return count;
}

long sys_copy_between(SystemCall& call) {
  const long number = call.number;
  const auto from = call.get<int>(number == SYS_sendfile ? 1 : 0);
  const auto to = call.get<int>(number == SYS_sendfile ? 0 : number == SYS_tee ? 1 : 2);
  const bool asks_not_to_block =
      (number == SYS_splice || number == SYS_tee) &&
      (call.get<unsigned>(number == SYS_tee ? 3 : 5) & SPLICE_F_NONBLOCK) != 0;
  Wait wait{EventKind::send, object_of(to)};
  Interest lacking{};
  const long result = retry(
      call, wait,
      [&]() -> long {
        const SharedDescription source = describe(from);
        const SharedDescription target = describe(to);
        if (source == nullptr || target == nullptr) return -EBADF;
        if (target->kind == Description::Kind::inert && source->kind == Description::Kind::file)
          return pass_on(call);
        const long moved = without_blocking(
            *source, [&] { return without_blocking(*target, [&] { return pass_on(call); }); });
        pollfd input{.fd = from, .events = POLLIN};
        lacking = native(SYS_poll, &input, 1, 0) == 0 ? Interest{source, POLLIN}
                                                      : Interest{target, POLLOUT};
        if (asks_not_to_block || !would_block(*lacking.description)) wait.deadline = Instant();
        if (moved <= 0) return moved;
        source->object.acquire(call.self);
        note_transferred(call.self, EventKind::send, target->object);
        if (target->kind == Description::Kind::file) note_modified(target->file);
        acknowledge_packets(*target);
        return moved;
      },
      [&] { return readiness_of({lacking}, call.self); });
  if (result == -EPIPE) raise_broken_pipe(call.self);
  return result;
}

long sys_lseek(SystemCall& call) {
  const SharedDescription file = describe(call.get<int>(0));
  if (file == nullptr || file->kind != Description::Kind::file) return pass_on(call);
  if (file->listing && call.get<int>(2) == SEEK_SET) {
    file->listing->position = call.get<std::size_t>(1);
    if (call.arguments[1] == 0) file->listing.reset();
    return call.arguments[1];
  }
  engine->step_unless_alone(call.self, EventKind::seek, file->object.address(), call.caller);
  return emit_result(call.self, pass_on(call));
}

}  // namespace stressmin::kernel
