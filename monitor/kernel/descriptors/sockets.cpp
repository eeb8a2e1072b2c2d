#include "monitor/kernel/descriptors/sockets.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <algorithm>
#include <cerrno>
#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "monitor/kernel/descriptors/readiness.hpp"
#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/files/paths.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/processes/turns.hpp"

namespace stressmin::kernel {
namespace {

/// TCP would retry a connection that finds the backlog full only after a second of real time.
constexpr int kLeastBacklog = 4096;

/// Packets that are not acknowledged after so many milliseconds count as lost.
constexpr int kLongestFlight = 500;

struct Connection {
  Object object;
  std::weak_ptr<Description> client;
};

struct Network {
  std::map<std::string, std::deque<Connection>> backlogs;  // by the listener's object
  std::set<std::string> bound;
  bool has_tcp = false;
  int flight = 0;
};

constinit RunLocal<Network> network;

void set_option(const Description& socket, int level, int option, int value) {
  native(SYS_setsockopt, socket.number, level, option, &value, sizeof value);
}

/// Returns the key of an option that the model keeps to itself, or 0. The real sockets send at
/// once, and can be bound again while an earlier run's connections linger.
int key_of_kept_option(const Description& socket, int level, int option) {
  const bool is_kept =
      socket.socket.is_tcp() &&
      (level == SOL_SOCKET ? option == SO_REUSEADDR
                           : level == IPPROTO_TCP && (option == TCP_NODELAY || option == TCP_CORK));
  return is_kept ? level << 16 | option : 0;
}

long adopt_socket(long result, int family, int type) {
  if (adopt_as(result, Description::Kind::socket, "socket") < 0) return result;
  Description& socket = *describe(static_cast<int>(result));
  socket.socket = {family, type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)};
  socket.is_outside = family != AF_UNIX && !socket.socket.is_internet();
  if (!socket.socket.is_tcp()) return result;
  network->has_tcp = true;
  enter_process_model();
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // Other algorithms pace their packets by a timer.
  native(SYS_setsockopt, result, IPPROTO_TCP, TCP_CONGESTION, "reno", 4);
  return result;
}

long bind_to(Description& socket, SocketAddress address) {
  constexpr std::uint16_t kFirstUnprivileged = 1024;
  if (address.is_internet() && socket.socket.port != 0) return -EINVAL;
  if (address.is_internet() && address.port() != 0 && address.port() < kFirstUnprivileged &&
      native(SYS_geteuid) != 0)
    return -EACCES;
  const SocketAddress real = translate_to_bind(address);
  const bool is_tcp = socket.socket.is_tcp();
  if (is_tcp) {
    const int key = key_of_kept_option(socket, SOL_SOCKET, SO_REUSEADDR);
    bool may_share = true;
    for_each_description([&](Description& other) {
      if (other.socket.is_tcp() && other.socket.port == address.port())
        may_share &= socket.socket.options[key] != 0 && other.socket.options[key] != 0;
    });
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, may_share ? 1 : 0);
  }
  const long result = native(SYS_bind, socket.number, &real.storage, real.size);
  if (is_tcp) set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.is_file()) note_result(result, AT_FDCWD, address.path(), false);
  if (result != 0) return result;
  if (address.is_internet()) socket.socket.port = address.port();
  if (address.is_file()) note_new_file(AT_FDCWD, address.path());
  note_bound(address);
  socket.object = object_at(address);
  network->bound.insert(socket.object.name());
  return 0;
}

void note_outside(Description& socket) {
  socket.is_outside = true;
  engine->status().raise(Notice::outside_connection);
}

void note_connected(const Thread& self, const SharedDescription& socket,
                    const SocketAddress& address) {
  if (socket->socket.type == SOCK_DGRAM) {
    socket->socket.peer = address;
    return;
  }
  socket->object = Object::fresh("connection", socket->number);
  socket->object.release(self);
  object_at(address).release(self);
  if (network->bound.contains(object_at(address).name()))
    network->backlogs[object_at(address).name()].push_back({socket->object, socket});
}

long connect_by(const SystemCall& call, const Description& socket, const Route& route) {
  if (route.kind == Route::Kind::nowhere && !route.real.is_internet()) return -ECONNREFUSED;
  SystemCall made = call;
  made.arguments = {socket.number,    as_argument(&route.real.storage), route.real.size, 0, 0,
                    kAddressIsChecked};
  // On loopback, TCP has its answer at once.
  return route.real.is_internet() ? pass_on(made)
                                  : without_blocking(socket, [&] { return pass_on(made); });
}

long connect_to(const SystemCall& call, const SharedDescription& socket,
                const SocketAddress& address, Wait& wait) {
  using enum Route::Kind;
  const bool is_datagram = socket->socket.type == SOCK_DGRAM;
  if (is_datagram && address.is_internet() && address.is_loopback()) bind_if_unbound(*socket);
  const Route route = route_to(address, is_datagram);
  const long result = connect_by(call, *socket, route);
  if (result == -EAGAIN && wait.deadline == kNever)
    wait.deadline = would_block(*socket) ? deadline_by_option(*socket, SO_SNDTIMEO) : Instant();
  SocketAddress peer;
  const bool is_far = route.kind == outside && address.is_internet() && !address.is_loopback();
  const bool is_connected =
      result == 0 || (result == -EINPROGRESS && (is_far || native(SYS_getpeername, socket->number,
                                                                  &peer.storage, &peer.size) == 0));
  if (address.family() == AF_UNSPEC) socket->socket.peer.reset();
  if (is_connected && address.family() != AF_UNSPEC) note_connected(call.self, socket, address);

  // A program that the run has started may listen on a Unix socket.
  const bool may_be_a_childs = !address.is_internet() && process_table->used > 1;
  if (route.kind == outside && !is_datagram && (is_far || (is_connected && !may_be_a_childs)))
    note_outside(*socket);
  if (route.kind == inside && is_connected && !is_datagram) note_bound(address);
  if ((route.kind == inside || route.kind == nowhere) && !is_connected &&
      (result == -ECONNREFUSED || result == -EINPROGRESS))
    note_unreached(address);
  return result;
}

long adopt_accepted(const Thread& self, long result, const Description& listener) {
  if (adopt_socket(result, listener.socket.family, listener.socket.type) < 0) return result;
  const SharedDescription socket = describe(static_cast<int>(result));
  socket->socket.options = listener.socket.options;
  socket->is_outside = listener.is_outside;
  std::deque<Connection>& backlog = network->backlogs[listener.object.name()];
  if (backlog.empty()) return result;
  socket->object = backlog.front().object;
  socket->socket.other_end = backlog.front().client;
  socket->socket.has_met_other_end = true;
  if (const SharedDescription client = backlog.front().client.lock()) {
    client->socket.other_end = socket;
    client->socket.has_met_other_end = true;
  }
  backlog.pop_front();
  socket->object.acquire(self);
  return result;
}

/// Makes a step on the socket that is the call's first argument.
long on_socket(SystemCall& call, EventKind kind, const Object& object,
               const std::function<long(Description&)>& act) {
  engine->step_unless_alone(call.self, kind, object.address(), call.caller);
  const SharedDescription socket = describe(call.get<int>(0));
  const long result = socket != nullptr && socket->kind == Description::Kind::socket ? act(*socket)
                      : socket == nullptr                                            ? -EBADF
                                                                                     : -ENOTSOCK;
  if (result == 0) socket->object.release(call.self);
  wake_ready_waiters();
  return emit_result(call.self, result);
}

}  // namespace

Instant deadline_by_option(const Description& socket, int option) {
  timeval timeout{};
  socklen_t size = sizeof timeout;
  if (socket.kind == Description::Kind::socket)
    native(SYS_getsockopt, socket.number, SOL_SOCKET, option, &timeout, &size);
  const std::chrono::nanoseconds length = length_of({timeout.tv_sec, timeout.tv_usec * 1000});
  return length == Instant() ? kNever : engine->clock().after(length);
}

void bind_if_unbound(Description& socket) {
  if (!socket.socket.is_internet() || socket.socket.port != 0) return;
  SocketAddress address;
  native(SYS_getsockname, socket.number, &address.storage, &address.size);
  if (address.port() == 0) bind_to(socket, address);
}

long send_message(Description& socket, const SocketAddress& destination, msghdr message,
                  int flags) {
  using enum Route::Kind;
  const auto send = [&] {
    return native(SYS_sendmsg, socket.number, &message, flags, 0, 0, kAddressIsChecked);
  };
  const bool is_named = destination.size != 0;
  if (!is_named && !socket.socket.peer) return send();
  const SocketAddress& address = is_named ? destination : *socket.socket.peer;
  if (socket.socket.type == SOCK_DGRAM) bind_if_unbound(socket);
  Route route = route_to(address);
  if (is_named) {
    message.msg_name = &route.real.storage;
    message.msg_namelen = route.real.size;
  }

  const std::span<const iovec> parts(message.msg_iov, message.msg_iovlen);
  long result = -ECONNREFUSED;
  if (route.kind != nowhere || !is_named || socket.socket.is_tcp()) {
    result = send();
  } else if (address.is_internet()) {
    // The sender does not hear of a datagram that is lost.
    result = static_cast<long>(size_of(parts));
  }
  if (!address.is_internet()) {
    if (route.kind != own && route.kind != outside && result == -ECONNREFUSED)
      note_unreached(address);
  } else if (route.kind == outside) {
    // Nothing answers a datagram to a port of loopback that nobody has bound.
    if (!address.is_loopback()) note_outside(socket);
  } else if (route.kind == nowhere || (route.kind == inside && process_table->used <= 1)) {
    const iovec first = parts.empty() ? iovec() : parts.front();
    note_unreached(address, {static_cast<const std::uint8_t*>(first.iov_base), first.iov_len});
  }
  return result;
}

std::size_t size_of(std::span<const iovec> parts) {
  std::size_t size = 0;
  for (const iovec& part : parts) size += part.iov_len;
  return size;
}

void acknowledge_packets(const Description& socket) {
  if (!socket.socket.is_tcp()) return;
  set_option(socket, IPPROTO_TCP, TCP_QUICKACK, 1);
  if (const SharedDescription other = socket.socket.other_end.lock())
    set_option(*other, IPPROTO_TCP, TCP_QUICKACK, 1);
}

void acknowledge_packets() {
  if (!network.exists() || !network->has_tcp) return;
  for_each_description([](const Description& each) {
    if (each.socket.is_tcp()) set_option(each, IPPROTO_TCP, TCP_QUICKACK, 1);
  });
}

bool await_packets() {
  if (!network.exists() || !network->has_tcp) return false;
  bool is_in_flight = false;
  for_each_description([&](const Description& each) {
    tcp_info info{};
    socklen_t size = sizeof info;
    if (!each.socket.is_tcp() || each.is_outside ||
        native(SYS_getsockopt, each.number, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
      return;
    // A listener has its backlog in this field.
    is_in_flight |=
        info.tcpi_unacked > 0 && info.tcpi_state != TCP_LISTEN && info.tcpi_state != TCP_CLOSE;
  });
  network->flight = is_in_flight ? network->flight + 1 : 0;
  if (!is_in_flight || network->flight > kLongestFlight) return false;
  native(SYS_poll, nullptr, 0, 1);
  return true;
}

long sys_socket(SystemCall& call) {
  return adopt_socket(pass_on(call), call.get<int>(0), call.get<int>(1));
}

long sys_socketpair(SystemCall& call) {
  const long result = pass_on(call);
  if (result != 0) return result;
  const auto* ends = call.get<const int*>(3);
  for (const int end : {ends[0], ends[1]}) adopt_socket(end, call.get<int>(0), call.get<int>(1));
  describe(ends[0])->object = describe(ends[1])->object = Object::fresh("socketpair", ends[0]);
  return 0;
}

long sys_bind(SystemCall& call) {
  const SocketAddress address(call.get<void*>(1), call.get<socklen_t>(2));
  const bool has_name = address.is_internet() ? address.port() != 0 : !address.path().empty();
  return on_socket(
      call, EventKind::bind, has_name ? object_at(address) : object_of(call.get<int>(0)),
      [&](Description& socket) {
        if (has_name || address.is_internet()) return bind_to(socket, address);
        const long result = pass_on(call);
        SocketAddress chosen;
        if (native(SYS_getsockname, socket.number, &chosen.storage, &chosen.size) == 0 &&
            result == 0 && chosen.family() == AF_UNIX) {
          socket.object = object_at(chosen);
          network->bound.insert(socket.object.name());
          note_automatic_name(chosen);
        }
        return result;
      });
}

long sys_listen(SystemCall& call) {
  return on_socket(call, EventKind::listen, object_of(call.get<int>(0)), [&](Description& socket) {
    if (socket.socket.is_tcp()) {
      bind_if_unbound(socket);
      call.arguments[1] = std::max(call.get<int>(1), kLeastBacklog);
    }
    return pass_on(call);
  });
}

long sys_shutdown(SystemCall& call) {
  return on_socket(call, EventKind::close, object_of(call.get<int>(0)),
                   [&](Description& /*socket*/) { return pass_on(call); });
}

long sys_connect(SystemCall& call) {
  const SocketAddress address(call.get<void*>(1), call.get<socklen_t>(2));
  if (address.is_name_cache()) return -ENOENT;
  Wait wait{EventKind::connect, object_at(address)};
  const std::string listener = wait.object.name();
  return retry(
      call, wait,
      [&]() -> long {
        const SharedDescription socket = describe(call.get<int>(0));
        return socket == nullptr ? -EBADF : connect_to(call, socket, address, wait);
      },
      [&] {
        // The backlog of a Unix socket is full, and the kernel has no way to ask whether it still
        // is.
        return Readiness{
            [listener, waiting = network->backlogs[listener].size(), turns = process_table->turns] {
              return network->backlogs[listener].size() != waiting ||
                     (process_table->used > 1 && process_table->turns > turns + 1);
            }};
      });
}

long sys_accept(SystemCall& call) {
  Wait wait{EventKind::accept, object_of(call.get<int>(0))};
  SharedDescription listener;
  return retry(
      call, wait,
      [&]() -> long {
        if (listener == nullptr) {
          listener = describe(call.get<int>(0));
          if (listener == nullptr) return -EBADF;
          wait.deadline =
              would_block(*listener) ? deadline_by_option(*listener, SO_RCVTIMEO) : Instant();
          wait.restarts = wait.deadline == kNever;
        }
        SocketAddress peer;
        const long result = without_blocking(*listener, [&] {
          return native(SYS_accept4, listener->number, &peer.storage, &peer.size,
                        call.number == SYS_accept4 ? call.arguments[3] : 0);
        });
        if (result < 0) return result;
        translate_back(peer).give_to(call.get<void*>(1), call.get<socklen_t*>(2));
        engine->state().loops.note_progress(call.self);
        call.self.loop.took_input = true;
        return adopt_accepted(call.self, result, *listener);
      },
      [&] {
        return readiness_of({{listener, POLLIN}}, call.self);
      });
}

long sys_getsockname(SystemCall& call) {
  SocketAddress address;
  long result = native(call.number, call.arguments[0], &address.storage, &address.size);
  address = translate_back(address);
  // The kernel does not count a socket that leads to a dead end as connected.
  if (const SharedDescription socket = describe(call.get<int>(0));
      call.number == SYS_getpeername && result == -ENOTCONN && socket->socket.peer &&
      socket->socket.peer->is_internet()) {
    address = *socket->socket.peer;
    result = 0;
  }
  if (result != 0) return result;
  if (call.arguments[2] == 0) return -EFAULT;
  if (*call.get<int*>(2) < 0) return -EINVAL;
  address.give_to(call.get<void*>(1), call.get<socklen_t*>(2));
  return 0;
}

long sys_setsockopt(SystemCall& call) {
  const SharedDescription socket = describe(call.get<int>(0));
  const int key =
      socket == nullptr ? 0 : key_of_kept_option(*socket, call.get<int>(1), call.get<int>(2));
  if (key == 0 || call.get<socklen_t>(4) < sizeof(int) || call.arguments[3] == 0) {
    const long result = pass_on(call);
    if (result == -ENODEV && process_table->sandbox.has_private_network())
      process_table->sandbox.refused_addresses.add("a network interface");
    return result;
  }
  socket->socket.options[key] = *call.get<int*>(3) != 0 ? 1 : 0;
  return 0;
}

long sys_getsockopt(SystemCall& call) {
  const long result = pass_on(call);
  if (result != 0 || *call.get<socklen_t*>(4) < sizeof(int)) return result;
  const SharedDescription socket = describe(call.get<int>(0));
  int& value = *call.get<int*>(3);
  if (const int key = key_of_kept_option(*socket, call.get<int>(1), call.get<int>(2)); key != 0)
    value = socket->socket.options[key];
  if (call.get<int>(1) == SOL_SOCKET && call.get<int>(2) == SO_PEERCRED)
    value = visible_id_of(value);
  return 0;
}

}  // namespace stressmin::kernel
