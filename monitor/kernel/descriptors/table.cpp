#include "monitor/kernel/descriptors/table.hpp"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/files/paths.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/processes/turns.hpp"
#include "monitor/kernel/undo_log.hpp"
#include "monitor/kernel/waiting.hpp"

namespace stressmin::kernel {
namespace {

using Kind = Description::Kind;

struct Slot {
  SharedDescription description;
  bool is_own = false;           // The run has opened it.
  std::optional<Object> closed;  // what it has stood for
};

/// Lets a TCP socket's connection end at once when it is closed. Otherwise the kernel keeps each
/// for a minute, and a search would use up the machine's ports in seconds.
void end_without_lingering(const Description& socket) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  if (socket.socket.is_tcp() && !socket.is_outside && process_table->used <= 1)
    native(SYS_setsockopt, socket.number, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

struct Descriptors {
  Descriptors() = default;
  Descriptors(const Descriptors&) = default;
  Descriptors& operator=(const Descriptors&) = delete;

  /// This is what lets the next run use the same process.
  ~Descriptors() {
    for (std::size_t number = 0; number < slots.size(); ++number) {
      if (!slots[number].is_own) continue;
      if (slots[number].description) end_without_lingering(*slots[number].description);
      native(SYS_close, number);
    }
    for (const SharedDescription& orphan : orphans) native(SYS_close, orphan->number);
    for (const auto& [number, copy] : replaced) {
      native(SYS_dup2, copy, number);
      native(SYS_close, copy);
    }
  }

  [[nodiscard]] bool can_be_copied() const {
    const auto is_stateless = [](const Slot& each) {
      return !each.is_own && (!each.description || each.description->kind == Kind::inert);
    };
    return orphans.empty() && replaced.empty() && std::ranges::all_of(slots, is_stateless);
  }

  Slot& slot(int descriptor) {
    const auto index = static_cast<std::size_t>(descriptor);
    if (index >= slots.size()) slots.resize(index + 1);
    return slots[index];
  }

  std::vector<Slot> slots;
  std::vector<SharedDescription> orphans;
  /// The standard streams that the run has closed, each with a copy of what it has been.
  std::map<int, int> replaced;
};

constinit RunLocal<Descriptors, AtCheckpoint::is_copied> descriptors;

/// The standard streams are shared with the driver and with all other runs, and never block. So
/// their status flags only seem to change.
constinit RunLocal<std::map<SharedDescription, int>> status_flags;

/// Returns null for any other descriptor.
int* status_flags_of(int descriptor) {
  const SharedDescription description = describe(descriptor);
  if (description == nullptr || description->kind != Kind::inert) return nullptr;
  return &status_flags->try_emplace(description, native(SYS_fcntl, descriptor, F_GETFL))
              .first->second;
}

/// Has close-on-exec put back after the run, for a descriptor that outlives it.
void undo_flags_of(int descriptor) {
  if (describe(descriptor) == nullptr || descriptors->slot(descriptor).is_own) return;
  undo_after_run([descriptor, flags = native(SYS_fcntl, descriptor, F_GETFD)] {
    native(SYS_fcntl, descriptor, F_SETFD, flags);
  });
}

int socket_option(int descriptor, int option) {
  int value = 0;
  socklen_t size = sizeof value;
  native(SYS_getsockopt, descriptor, SOL_SOCKET, option, &value, &size);
  return value;
}

Kind kind_of(const struct stat& status) {
  constexpr unsigned kMemoryDevices = 1;  // null, zero, full, random and urandom
  if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode) ||
      S_ISBLK(status.st_mode))
    return Kind::file;
  if (S_ISFIFO(status.st_mode)) return Kind::pipe;
  if (S_ISSOCK(status.st_mode)) return Kind::socket;
  if (!S_ISCHR(status.st_mode) || major(status.st_rdev) != kMemoryDevices) return Kind::device;
  return status.st_rdev == makedev(1, 8) || status.st_rdev == makedev(1, 9) ? Kind::entropy
                                                                            : Kind::inert;
}

SharedDescription classify(int descriptor, bool is_own, const std::string& path) {
  struct stat status {};
  if (native(SYS_fstat, descriptor, &status) != 0) return nullptr;
  const Kind kind = kind_of(status);
  const bool is_driver = !is_own && !is_child() && descriptor <= STDERR_FILENO;
  if (is_driver || (kind == Kind::pipe && status.st_ino == process_table->output_pipe))
    return std::make_shared<Description>(Description{Kind::inert, descriptor});
  const char* noun = kind == Kind::file     ? "file"
                     : kind == Kind::pipe   ? "pipe"
                     : kind == Kind::socket ? "socket"
                                            : "device";
  Description description{
      kind, descriptor,
      path.empty() ? Object(noun + ('#' + std::to_string(descriptor))) : object_for_path(path)};
  description.file = FileId(status);
  if (kind == Kind::socket)
    description.socket = {socket_option(descriptor, SO_DOMAIN), socket_option(descriptor, SO_TYPE)};
  // A new program has its descriptors from another process of the run.
  description.is_outside = kind == Kind::device ||
                           (!is_own && !is_child() && (kind == Kind::pipe || kind == Kind::socket));
  return std::make_shared<Description>(std::move(description));
}

/// Test frameworks replace the standard streams, to capture what is printed.
void keep_for_next_run(int descriptor) {
  const int copy = descriptor <= STDERR_FILENO && !is_child() ? private_copy_of(descriptor) : -1;
  if (copy < 0) return engine->status().note(LastingChange::descriptors);
  descriptors->replaced.emplace(descriptor, copy);
}

/// The descriptor is about to be closed.
void forget(const Thread& self, int descriptor) {
  Slot& slot = descriptors->slot(descriptor);
  if (!std::exchange(slot.is_own, false)) keep_for_next_run(descriptor);
  const SharedDescription description = std::move(slot.description);
  if (description == nullptr) return;
  slot.closed = description->object;
  if (description->kind != Kind::inert) description->object.release(self);
  // A checkpoint shares the descriptions that are inert, so they must not change.
  if (description->number != descriptor || description->kind == Kind::inert) return;
  const auto other = std::ranges::find(descriptors->slots, description, &Slot::description);
  if (other != descriptors->slots.end()) {
    description->number = static_cast<int>(other - descriptors->slots.begin());
  } else if (is_in_use(description.get())) {
    description->number = private_copy_of(descriptor);
    descriptors->orphans.push_back(description);
  } else {
    // With the other end closed, nobody can tell.
    if (description->socket.has_met_other_end && description->socket.other_end.expired())
      end_without_lingering(*description);
    description->number = -1;
  }
}

/// To close a descriptor again is a step too, for another thread may have got its number.
bool step_to_close(SystemCall& call, int descriptor) {
  const SharedDescription description = describe(descriptor);
  if (is_of_the_loader(call)) return false;
  const bool has_object = description != nullptr && description->kind > Kind::entropy;
  engine->step_unless_alone(call.self, EventKind::close,
                            (has_object ? description->object : Object()).address(), call.caller);
  return true;
}

long adopt_copy(long result, int from) {
  return result < 0 ? result : adopt(result, describe(from));
}

}  // namespace

SharedDescription describe(int descriptor) {
  if (descriptor < 0) return nullptr;
  const bool is_listed = static_cast<std::size_t>(descriptor) < descriptors->slots.size();
  if (is_listed && descriptors->slots[descriptor].description)
    return descriptors->slots[descriptor].description;
  SharedDescription description =
      classify(descriptor, is_listed && descriptors->slots[descriptor].is_own, {});
  if (description != nullptr) descriptors->slot(descriptor).description = description;
  return description;
}

Object object_of(int descriptor) {
  const SharedDescription description = describe(descriptor);
  if (description != nullptr) return description->object;
  const bool is_listed = static_cast<std::size_t>(descriptor) < descriptors->slots.size();
  return is_listed ? descriptors->slots[descriptor].closed.value_or(Object()) : Object();
}

long adopt(long result, SharedDescription description) {
  if (result < 0) return result;
  if (description != nullptr && description->number < 0)
    description->number = static_cast<int>(result);
  descriptors->slot(static_cast<int>(result)) = {std::move(description), true};
  return result;
}

long adopt_as(long result, Kind kind, std::string_view name) {
  if (result < 0) return result;
  return adopt(result, std::make_shared<Description>(
                           Description{kind, -1, Object::fresh(name, static_cast<int>(result))}));
}

long adopt_file(long result, const std::string& path) {
  return result < 0 ? result : adopt(result, classify(static_cast<int>(result), true, path));
}

void for_each_description(const std::function<void(Description&)>& visit) {
  if (!descriptors.exists()) return;
  for (std::size_t number = 0; number < descriptors->slots.size(); ++number) {
    const SharedDescription& description = descriptors->slots[number].description;
    if (description != nullptr && description->number == static_cast<int>(number))
      visit(*description);
  }
  for (const SharedDescription& orphan : descriptors->orphans) visit(*orphan);
}

void close_unused_orphans() {
  if (!descriptors.exists()) return;
  std::erase_if(descriptors->orphans, [](const SharedDescription& orphan) {
    if (is_in_use(orphan.get())) return false;
    native(SYS_close, std::exchange(orphan->number, -1));
    return true;
  });
}

bool holds_descriptors() { return descriptors.exists() && !descriptors->can_be_copied(); }

void close_all_descriptors() {
  forget_waiters();
  for (int number = 0; static_cast<std::size_t>(number) < descriptors->slots.size(); ++number) {
    if (!descriptors->slots[number].is_own) continue;
    forget(engine->current(), number);
    native(SYS_close, number);
  }
}

int private_copy_of(int descriptor) {
  for (int lowest = 512;; lowest /= 2) {
    const long copy = native(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, lowest);
    if (copy >= 0 || lowest == 0) return static_cast<int>(copy);
  }
}

bool would_block(const Description& description) {
  return (native(SYS_fcntl, description.number, F_GETFL) & O_NONBLOCK) == 0;
}

long without_blocking(const Description& description, const std::function<long()>& act) {
  const long flags = native(SYS_fcntl, description.number, F_GETFL);
  if (flags < 0 || (flags & O_NONBLOCK) != 0) return act();
  native(SYS_fcntl, description.number, F_SETFL, flags | O_NONBLOCK);
  const long result = act();
  native(SYS_fcntl, description.number, F_SETFL, flags);
  return result;
}

long sys_close(SystemCall& call) {
  const auto descriptor = call.get<int>(0);
  const bool is_step = step_to_close(call, descriptor);
  if (describe(descriptor) != nullptr) forget(call.self, descriptor);
  const long result = pass_on(call);
  wake_ready_waiters();
  return is_step ? emit_result(call.self, result) : result;
}

long sys_close_range(SystemCall& call) {
  const auto last = std::min<std::size_t>(call.get<unsigned>(1), descriptors->slots.size());
  if ((call.get<unsigned>(2) & CLOSE_RANGE_CLOEXEC) == 0) {
    for (auto number = call.get<unsigned>(0); number <= last; ++number)
      forget(call.self, static_cast<int>(number));
  }
  engine->status().note(LastingChange::descriptors);
  const long result = pass_on(call);
  wake_ready_waiters();
  return result;
}

long sys_dup(SystemCall& call) { return adopt_copy(pass_on(call), call.get<int>(0)); }

long sys_dup2(SystemCall& call) {
  const auto from = call.get<int>(0);
  const auto to = call.get<int>(1);
  if (from == to || describe(from) == nullptr) return pass_on(call);
  const bool is_step = step_to_close(call, to);
  if (describe(from) != nullptr && describe(to) != nullptr) forget(call.self, to);
  const long result = adopt_copy(pass_on(call), from);
  wake_ready_waiters();
  return is_step ? emit_result(call.self, result) : result;
}

long sys_fcntl(SystemCall& call) {
  switch (call.get<int>(1)) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC: return in_plain_step(call, sys_dup);
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_SETLK:
    case F_OFD_SETLKW: return lock_record(call);
    case F_SETOWN:
    case F_SETOWN_EX:
    case F_SETLEASE:
    case F_NOTIFY: unsupported("asks for a signal when a descriptor is ready or a file changes");
    default: break;
  }
  return in_plain_step(call, [](SystemCall& made) {
    const auto command = made.get<int>(1);
    if (command == F_SETFD) undo_flags_of(made.get<int>(0));
    if (int* flags = command == F_GETFL || command == F_SETFL ? status_flags_of(made.get<int>(0))
                                                              : nullptr) {
      constexpr int kChangeable = O_APPEND | O_NONBLOCK;
      if (command == F_GETFL) return long{*flags};
      *flags = (*flags & ~kChangeable) | (made.get<int>(2) & kChangeable);
      return 0L;
    }
    const long result = pass_on(made);
    if (result == 0 && (command == F_GETLK || command == F_OFD_GETLK)) {
      pid_t& holder = made.get<struct flock*>(2)->l_pid;
      holder = visible_id_of(holder);
    }
    if (command == F_SETPIPE_SZ) wake_ready_waiters();
    return result;
  });
}

long sys_ioctl(SystemCall& call) {
  const auto request = call.get<unsigned>(1);
  if (request == FIOCLEX || request == FIONCLEX) undo_flags_of(call.get<int>(0));
  if (int* flags = request == FIONBIO ? status_flags_of(call.get<int>(0)) : nullptr) {
    *flags = *call.get<const int*>(2) != 0 ? *flags | O_NONBLOCK : *flags & ~O_NONBLOCK;
    return 0;
  }
  // A file has requests that set its flags or its content.
  if (const SharedDescription file = describe(call.get<int>(0));
      file != nullptr && file->kind == Kind::file && (_IOC_DIR(request) & _IOC_WRITE) != 0)
    note_possible_change();
  return pass_on_as_input(call);
}

long sys_pipe(SystemCall& call) {
  const long result = pass_on(call);
  if (result != 0) return result;
  const auto* ends = call.get<const int*>(0);
  adopt_as(ends[0], Kind::pipe, "pipe");
  adopt(ends[1], std::make_shared<Description>(Description{Kind::pipe, -1, object_of(ends[0])}));
  return 0;
}

long sys_eventfd(SystemCall& call) { return adopt_as(pass_on(call), Kind::event, "eventfd"); }
long sys_epoll_create(SystemCall& call) { return adopt_as(pass_on(call), Kind::epoll, "epoll"); }
long sys_open_other(SystemCall& call) { return adopt(pass_on(call)); }

}  // namespace stressmin::kernel
