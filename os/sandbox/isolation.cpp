#include "os/sandbox/isolation.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <limits>
#include <sstream>

#include "os/error.hpp"
#include "os/open_files.hpp"
#include "os/processes.hpp"
#include "os/sandbox/network.hpp"

namespace stressmin {
namespace {

bool write_setting(const std::string& path, const std::string& text) {
  return write_all(Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC)), text);
}

/// Gives a process that has entered a user namespace all the ids that this one knows.
bool map_all_ids_of(pid_t process) {
  return std::ranges::all_of(std::array{"/uid_map", "/gid_map"}, [&](const std::string& file) {
    std::ifstream own("/proc/self" + file);
    std::ostringstream same;
    for (std::string first, outside, count; own >> first >> outside >> count;)
      same << first << ' ' << first << ' ' << count << '\n';
    return write_setting("/proc/" + std::to_string(process) + file, same.str());
  });
}

/// Returns whether all ids are mapped. Only root may do that, and only from outside the namespace.
bool unshare_users() {
  std::array<int, 2> ends{};
  const pid_t mapper = ::geteuid() == 0 && ::pipe(ends.data()) == 0 ? ::fork() : -1;
  if (mapper == 0) {
    ::close(ends[1]);
    std::ignore = ::read(ends[0], ends.data(), 1);
    ::_exit(map_all_ids_of(::getppid()) ? 0 : 1);
  }
  const Descriptor reading(mapper > 0 ? ends[0] : -1);
  {
    const Descriptor until_unshared(mapper > 0 ? ends[1] : -1);
    if (::unshare(CLONE_NEWUSER) != 0) throw_system_error("cannot make a user namespace");
  }
  return mapper > 0 && wait_for(mapper) == 0;
}

/// The user has the same ids inside as outside, so that a program has no new privileges there.
void enter_user_namespace() {
  const std::string user = std::to_string(::geteuid());
  const std::string group = std::to_string(::getegid());
  if (unshare_users()) return;
  if (!write_setting("/proc/self/setgroups", "deny") ||
      !write_setting("/proc/self/uid_map", user + ' ' + user + " 1") ||
      !write_setting("/proc/self/gid_map", group + ' ' + group + " 1"))
    throw_system_error("cannot set up a user namespace");
}

/// Has Landlock refuse signals to the processes outside, and the paths to real files that lead
/// through their entries in /proc. A kernel before 6.12 cannot.
void keep_from_other_processes() {
  constexpr long kCreateRuleset = 444;
  constexpr long kRestrictSelf = 446;
  constexpr std::uint64_t kScopeOfSignals = 2;
  const std::array<std::uint64_t, 3> attributes = {0, 0, kScopeOfSignals};
  const Descriptor rules(
      static_cast<int>(::syscall(kCreateRuleset, attributes.data(), sizeof attributes, 0)));
  if (rules) ::syscall(kRestrictSelf, rules.number(), 0);
}

bool survives_exec(int descriptor) { return (::fcntl(descriptor, F_GETFD) & FD_CLOEXEC) == 0; }

void turn_to_nothing(int descriptor) {
  ::dup2(Descriptor(::open("/dev/null", O_RDWR | O_CLOEXEC)).number(), descriptor);
}

/// Removes the objects of System V that a run has left in the sandbox's own IPC namespace.
void remove_ipc_objects(const std::string& kind, int (*remove)(int id)) {
  std::ifstream table("/proc/sysvipc/" + kind);
  int id = 0;
  for (std::string key;
       table.ignore(std::numeric_limits<std::streamsize>::max(), '\n') >> key >> id;)
    remove(id);
}

/// The sandbox's POSIX message queues are the files of this directory, which lies among the layers.
constexpr const char* kMessageQueues = "queues";

void remove_message_queues() {
  std::error_code ignored;
  for (const auto& queue : std::filesystem::directory_iterator(kMessageQueues, ignored))
    std::filesystem::remove(queue, ignored);
}

}  // namespace

Isolation::Isolation(const std::string& directory, SandboxState& state) : state_(state) {
  // A trace that was moved to another machine runs where the user is.
  std::error_code error;
  directory_ = std::filesystem::canonical(directory, error);
  if (error) directory_ = std::filesystem::current_path(error);
  for (const std::string& address : own_host_addresses()) state.own_hosts.add(address);
  if (state.access.real_files && state.access.real_network) return;
  if (state.has_namespaces) {
    enter_namespaces();
  } else {
    guard_.emplace(state.access);
  }
}

void Isolation::enter_namespaces() {
  const OutsideAccess access = state_.access;
  const std::vector<std::filesystem::path> sockets = bound_socket_files(directory_);
  const int kinds = CLONE_NEWNS | (access.real_files ? 0 : CLONE_NEWIPC) |
                    (access.real_network ? 0 : CLONE_NEWNET);
  if (::unshare(kinds) != 0) {
    enter_user_namespace();
    if (::unshare(kinds) != 0) throw_system_error("cannot make a namespace");
  }
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0)
    throw_system_error("cannot have mounts of its own");
  if (!access.real_network) set_up_private_network(state_.own_hosts.all());
  if (!access.real_files) {
    files_.emplace(directory_);
    std::filesystem::create_directory(kMessageQueues);
    ::mount("mqueue", kMessageQueues, "mqueue", 0, nullptr);
  }

  // A Unix socket is a file, but belongs to the network. An overlay has one that nobody listens on.
  for (const std::filesystem::path& socket : sockets) {
    if (!files_) {
      ::mount("/dev/null", socket.c_str(), nullptr, MS_BIND, nullptr);
    } else if (access.real_network != PrivateFiles::has_real_file_at(socket)) {
      files_->show(access.real_network ? socket : "/dev/null", socket);
    }
  }
}

void Isolation::enter() const {
  const std::vector<OpenFile> inherited = open_files();
  if (files_) PrivateFiles::enter();
  if (::chdir(directory_.c_str()) != 0) throw_system_error("cannot work in " + directory_);
  for (const int descriptor : open_descriptors()) {
    struct stat status {};
    if (!state_.access.real_network && survives_exec(descriptor) &&
        ::fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode))
      turn_to_nothing(descriptor);
  }
  if (state_.access.real_files) return;
  for (const OpenFile& file : inherited) {
    if (survives_exec(file.descriptor) && ((file.flags & O_ACCMODE) != O_RDONLY || !file.reopen()))
      turn_to_nothing(file.descriptor);
  }
  keep_from_other_processes();
}

void Isolation::serve() {
  using Request = SandboxState::Request;
  sigset_t none;
  sigset_t blocked;
  ::sigemptyset(&none);
  if (guard_) {
    pollfd entry{.fd = guard_->descriptor(), .events = POLLIN};
    if (::ppoll(&entry, 1, nullptr, &none) > 0) guard_->answer(state_);
    return;
  }
  ::sigprocmask(SIG_SETMASK, &none, &blocked);
  ::syscall(SYS_futex, &state_.request, FUTEX_WAIT, Request::none, nullptr);
  ::sigprocmask(SIG_SETMASK, &blocked, nullptr);
  const Request request = state_.request;
  if (request == Request::none) return;
  request == Request::keep ? files_->keep(state_) : files_->renew(state_);
  if (request == Request::renew) {
    remove_ipc_objects("sem", [](int id) { return ::semctl(id, 0, IPC_RMID); });
    remove_ipc_objects("shm", [](int id) { return ::shmctl(id, IPC_RMID, nullptr); });
    remove_ipc_objects("msg", [](int id) { return ::msgctl(id, IPC_RMID, nullptr); });
    remove_message_queues();
  }
  state_.may_have_changed = false;
  state_.request = Request::none;
  ::syscall(SYS_futex, &state_.request, FUTEX_WAKE, INT32_MAX);
}

}  // namespace stressmin
