#include "os/sandbox/guard.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <regex>
#include <vector>

#include "os/error.hpp"
#include "os/file_calls.hpp"
#include "os/socket_address.hpp"

namespace stressmin {
namespace {

/// The calls from this number up are newer than the tables here, and are said not to exist.
constexpr std::uint32_t kFirstUnknownCall = 452;

constexpr std::uint32_t kOpenFlagsThatChange = O_ACCMODE | O_CREAT | O_TRUNC;

class Filter {
 public:
  Filter() {
    load(offsetof(seccomp_data, arch));
    decide(BPF_JEQ, AUDIT_ARCH_X86_64, false, SECCOMP_RET_ERRNO | ENOSYS);
    load(offsetof(seccomp_data, nr));
    decide(BPF_JGE, kFirstUnknownCall, true, SECCOMP_RET_ERRNO | ENOSYS);
  }

  void hide(std::uint32_t call) { decide(BPF_JEQ, call, true, SECCOMP_RET_ERRNO | ENOSYS); }
  void stop(std::uint32_t call) { decide(BPF_JEQ, call, true, SECCOMP_RET_USER_NOTIF); }

  /// Stops the call if comparing the low half of an argument with `value` gives `result`.
  void stop_if(std::uint32_t call, std::size_t argument, std::uint16_t comparison,
               std::uint32_t value, bool result) {
    code_.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 4));
    load(offsetof(seccomp_data, args) + argument * sizeof(std::uint64_t));
    decide(comparison, value, result, SECCOMP_RET_USER_NOTIF);
    load(offsetof(seccomp_data, nr));
  }

  /// Returns the descriptor through which the stopped calls are heard of.
  Descriptor install() && {
    code_.push_back(BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW));
    const sock_fprog program{static_cast<unsigned short>(code_.size()), code_.data()};
    ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return Descriptor(static_cast<int>(
        ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                  SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program)));
  }

 private:
  void load(std::size_t offset) {
    code_.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(offset)));
  }

  void decide(std::uint16_t comparison, std::uint32_t value, bool result, std::uint32_t action) {
    code_.push_back(BPF_JUMP(BPF_JMP | comparison, value, !result, result));
    code_.push_back(BPF_STMT(BPF_RET, action));
  }

  std::vector<sock_filter> code_;
};

/// A call that the filter has stopped. Its methods return the error that it gets, or 0.
class StoppedCall {
 public:
  StoppedCall(const seccomp_notif& notice, SandboxState& state)
      : call_(notice.data),
        process_("/proc/" + std::to_string(notice.pid)),
        memory_(::open((process_ + "/mem").c_str(), O_RDONLY | O_CLOEXEC)),
        state_(state) {}

  int judge() {
    switch (call_.nr) {
      case SYS_open: return judge_opening(path_at(FileCall::kNo, 0), call_.args[1]);
      case SYS_creat: return judge_opening(path_at(FileCall::kNo, 0), O_CREAT);
      case SYS_openat: return judge_opening(path_at(0, 1), call_.args[2]);
      case SYS_rename:
      case SYS_link: return refuse(path_at(FileCall::kNo, 1));
      case SYS_renameat:
      case SYS_renameat2:
      case SYS_linkat: return refuse(path_at(2, 3));
      case SYS_ioctl: return refuse(path_at(0, FileCall::kNo));
      case SYS_shmget:
      case SYS_semget:
      case SYS_msgget: return refuse_object("the machine's System V objects");
      case SYS_mq_open:
      case SYS_mq_unlink: return refuse_object("the machine's message queues");
      case SYS_bind: return judge_binding(address_at(call_.args[1], call_.args[2]));
      case SYS_connect: return judge_reaching(address_at(call_.args[1], call_.args[2]));
      case SYS_sendto: return judge_reaching(address_at(call_.args[4], call_.args[5]));
      case SYS_sendmsg: return judge_messages(1);
      case SYS_sendmmsg: return judge_messages(call_.args[2]);
      default: return judge_change(*find_file_call(call_.nr));
    }
  }

 private:
  template <class T>
  [[nodiscard]] T read(std::uint64_t address) const {
    T value{};
    std::ignore = ::pread(memory_.number(), &value, sizeof value, static_cast<off_t>(address));
    return value;
  }

  [[nodiscard]] SocketAddress address_at(std::uint64_t address, std::uint64_t size) const {
    const auto storage = read<sockaddr_storage>(address);
    return {address == 0 ? nullptr : &storage, static_cast<socklen_t>(size)};
  }

  /// Returns a path that leads this process to where `name` leads the caller.
  [[nodiscard]] std::filesystem::path resolve(int directory, const std::string& name) const {
    static const std::regex own("^/(?:proc/(?:thread-)?self/|dev/(fd/))");
    if (name == "/dev/stdout" || name == "/dev/stderr")
      return process_ + (name == "/dev/stdout" ? "/fd/1" : "/fd/2");
    if (name.starts_with('/')) return std::regex_replace(name, own, process_ + "/$1");
    const std::filesystem::path start =
        process_ + (directory == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(directory));
    return name.empty() ? start : start / name;
  }

  [[nodiscard]] std::filesystem::path path_at(std::int8_t directory, std::int8_t path) const {
    std::array<char, PATH_MAX + 1> name{};
    if (path != FileCall::kNo) name = read<decltype(name)>(call_.args[path]);
    name.back() = '\0';
    return resolve(directory == FileCall::kNo ? AT_FDCWD : static_cast<int>(call_.args[directory]),
                   name.data());
  }

  int refuse(const std::filesystem::path& path) {
    std::error_code ignored;
    const std::filesystem::path plain = std::filesystem::weakly_canonical(path, ignored);
    return refuse_object(plain.empty() ? path : plain);
  }

  int refuse_object(const std::string& name) {
    state_.refused_paths.add(name);
    return EROFS;
  }

  /// A call that would fail anyway changes nothing.
  int judge_creation(const std::filesystem::path& path) {
    const std::filesystem::path named = path.has_filename() ? path : path.parent_path();
    return ::access(named.parent_path().c_str(), F_OK) == 0 ? refuse(path) : errno;
  }

  int judge_opening(const std::filesystem::path& path, std::uint64_t flags) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0)
      return (flags & O_CREAT) == 0 ? errno : judge_creation(path);
    return keeps_nothing(path, status) ? 0 : refuse(path);
  }

  /// Such are the devices from /dev/null to /dev/urandom, terminals, what has no name in any
  /// directory, and the caller's own entries in /proc.
  [[nodiscard]] bool keeps_nothing(const std::filesystem::path& path,
                                   const struct stat& status) const {
    const unsigned kind = major(status.st_rdev);
    if (S_ISCHR(status.st_mode))
      return (kind == 1 && minor(status.st_rdev) >= 3 && minor(status.st_rdev) <= 9) ||
             status.st_rdev == makedev(5, 0) || status.st_rdev == makedev(5, 2) || kind == 136;
    std::error_code nameless;
    const std::string plain = std::filesystem::canonical(path, nameless);
    return nameless || plain.starts_with(process_ + '/');
  }

  int judge_change(const FileCall& shape) {
    const std::filesystem::path path = path_at(shape.directory, shape.path);
    struct stat status {};
    const int error = ::lstat(path.c_str(), &status) == 0 ? 0 : errno;
    if (shape.effect == FileCall::Effect::create) return error == 0 ? EEXIST : judge_creation(path);
    if (error != 0) return error;
    std::error_code nameless;
    std::ignore = std::filesystem::canonical(path, nameless);
    return nameless && path.parent_path() == process_ + "/fd" ? 0 : refuse(path);
  }

  int judge_binding(const SocketAddress& address) {
    return address.is_file() ? refuse(resolve(AT_FDCWD, address.path())) : 0;
  }

  int judge_reaching(const SocketAddress& address) {
    if (!address.can_lead_outside()) return 0;
    if (address.is_name_cache() ||
        (address.is_file() && ::access(resolve(AT_FDCWD, address.path()).c_str(), F_OK) != 0))
      return ENOENT;
    state_.refused_addresses.add(address.text());
    return ECONNREFUSED;
  }

  int judge_messages(std::uint64_t count) {
    for (std::uint64_t index = 0; index < std::min<std::uint32_t>(count, IOV_MAX); ++index) {
      const auto message = read<msghdr>(call_.args[1] + index * sizeof(mmsghdr));
      if (const int error = judge_reaching(
              address_at(reinterpret_cast<std::uint64_t>(message.msg_name), message.msg_namelen)))
        return error;
    }
    return 0;
  }

  const seccomp_data& call_;
  std::string process_;
  Descriptor memory_;
  SandboxState& state_;
};

}  // namespace

Guard::Guard(OutsideAccess access) {
  Filter filter;
  filter.hide(SYS_io_uring_setup);
  if (!access.real_files) {
    for (const std::uint32_t call : {SYS_openat2, SYS_open_by_handle_at, SYS_mount, SYS_umount2,
                                     SYS_move_mount, SYS_swapon, SYS_acct, SYS_quotactl})
      filter.hide(call);
    for (const FileCall& call : all_file_calls()) {
      if (call.effect != FileCall::Effect::look) filter.stop(call.number);
    }
    for (const std::uint32_t call :
         {SYS_creat, SYS_rename, SYS_renameat, SYS_renameat2, SYS_link, SYS_linkat, SYS_bind,
          SYS_shmget, SYS_semget, SYS_msgget, SYS_mq_open, SYS_mq_unlink})
      filter.stop(call);
    filter.stop_if(SYS_open, 1, BPF_JSET, kOpenFlagsThatChange, true);
    filter.stop_if(SYS_openat, 2, BPF_JSET, kOpenFlagsThatChange, true);
    filter.stop_if(SYS_ioctl, 1, BPF_JEQ, FS_IOC_SETFLAGS, true);
    filter.stop_if(SYS_ioctl, 1, BPF_JEQ, FS_IOC_FSSETXATTR, true);
  }
  if (!access.real_network) {
    for (const std::uint32_t call : {SYS_connect, SYS_sendmsg, SYS_sendmmsg})
      filter.stop_if(call, 5, BPF_JEQ, kAddressIsChecked, false);
    filter.stop_if(SYS_sendto, 5, BPF_JEQ, 0, false);
  }
  listener_ = std::move(filter).install();
  if (!listener_) throw_system_error("cannot filter system calls");
}

void Guard::answer(SandboxState& state) const {
  seccomp_notif notice{};
  if (::ioctl(listener_.number(), SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0) return;
  const int error = StoppedCall(notice, state).judge();
  seccomp_notif_resp response{
      .id = notice.id,
      .error = -error,
      .flags = error == 0 ? static_cast<std::uint32_t>(SECCOMP_USER_NOTIF_FLAG_CONTINUE) : 0};
  ::ioctl(listener_.number(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace stressmin
