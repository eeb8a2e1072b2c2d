#pragma once

#include <sys/socket.h>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "monitor/kernel/files/listing.hpp"
#include "monitor/kernel/files/times.hpp"
#include "monitor/kernel/object.hpp"
#include "monitor/kernel/time.hpp"
#include "os/socket_address.hpp"

namespace stressmin::kernel {

struct Description;
using SharedDescription = std::shared_ptr<Description>;

/// One of the descriptors in an epoll set.
struct EpollMember {
  std::weak_ptr<Description> description;
  std::uint64_t data = 0;
};

struct SocketState {
  int family = 0;
  int type = 0;
  std::uint16_t port = 0;             // that the test has bound it to
  std::optional<SocketAddress> peer;  // where a datagram goes without an address
  std::weak_ptr<Description> other_end;
  bool has_met_other_end = false;
  std::map<int, int> options;  // that the test has set, and that the kernel has not got

  [[nodiscard]] bool is_internet() const { return family == AF_INET || family == AF_INET6; }
  [[nodiscard]] bool is_tcp() const { return is_internet() && type == SOCK_STREAM; }
};

/// What one or more descriptors stand for. Linux calls it an open file description.
struct Description {
  enum class Kind : std::uint8_t {
    inert,  // It never blocks and orders nothing, as /dev/null and the test's own output.
    entropy,
    file,  // or a directory
    pipe,  // or a FIFO
    socket,
    event,
    timer,  // These two are really eventfds, which the model fills.
    signals,
    epoll,
    device,  // anything else
  };

  Kind kind = Kind::inert;
  int number = -1;  // one of its descriptors
  Object object;
  bool is_outside = false;  // Something that the run does not control may make it ready.

  FileId file;
  bool holds_lock = false;
  bool lists_threads = false;  // It is /proc/self/task.
  std::optional<Listing> listing;
  SocketState socket;
  Countdown countdown;
  std::uint64_t signal_set = 0;
  std::map<int, EpollMember> members;
};

/// Returns what the descriptor stands for, or null if it is not open.
SharedDescription describe(int descriptor);

/// Returns the object for a step on the descriptor, whether or not that is open.
Object object_of(int descriptor);

/// Enters a descriptor that the run has just opened, if `result` is one, and returns `result`.
/// Without a description, the kernel is asked when one is needed.
long adopt(long result, SharedDescription description = nullptr);

/// Does the same with a new description, whose object has a name such as "eventfd#3".
long adopt_as(long result, Description::Kind kind, std::string_view name);

/// Enters a descriptor that has been opened by this path.
long adopt_file(long result, const std::string& path);

/// Calls `visit` for each description that the run has used and that is open.
void for_each_description(const std::function<void(Description&)>& visit);

/// A call that waits keeps its description open after `close`, as in the kernel. This closes those
/// that no call waits for any longer.
void close_unused_orphans();

/// Returns whether the run has a descriptor whose state lies in the kernel.
bool holds_descriptors();

/// Closes all that the run has opened.
void close_all_descriptors();

/// Returns a copy of the descriptor, with a number that the test is unlikely to come to.
int private_copy_of(int descriptor);

bool would_block(const Description& description);

/// Calls `act` while the description is in non-blocking mode.
long without_blocking(const Description& description, const std::function<long()>& act);

}  // namespace stressmin::kernel
