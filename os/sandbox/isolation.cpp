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

#include <array>
#include <csignal>
#include <fstream>
#include <limits>

#include "os/error.hpp"
#include "os/open_files.hpp"
#include "os/sandbox/network.hpp"

namespace stressmin {
namespace {

/// The user has the same ids inside as outside, so that a program has no privileges there.
void enter_user_namespace() {
  const std::string user = std::to_string(::geteuid());
  const std::string group = std::to_string(::getegid());
  if (::unshare(CLONE_NEWUSER) != 0) throw_system_error("cannot make a user namespace");
  for (const auto& [file, text] :
       {std::pair<const char*, std::string>("/proc/self/setgroups", "deny"),
        {"/proc/self/uid_map", user + ' ' + user + " 1"},
        {"/proc/self/gid_map", group + ' ' + group + " 1"}}) {
    if (!write_all(Descriptor(::open(file, O_WRONLY | O_CLOEXEC)), text))
      throw_system_error("cannot set up a user namespace");
  }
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
  if (!access.real_files) files_.emplace(directory_);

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
  }
  state_.may_have_changed = false;
  state_.request = Request::none;
  ::syscall(SYS_futex, &state_.request, FUTEX_WAKE, INT32_MAX);
}

}  // namespace stressmin
