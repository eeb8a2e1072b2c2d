#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "os/name_list.hpp"
#include "os/sandbox/access.hpp"

namespace stressmin {

/// The runtime passes this as the sixth argument of the calls on sockets whose address it has
/// checked itself, and the guard then lets them through.
inline constexpr std::int32_t kAddressIsChecked = 0x5afe'add2;

/// What a sandbox's keeper shares with the program inside and with the driver. It lives in zeroed
/// memory.
struct SandboxState {
  enum class Request : std::uint32_t {
    none,
    keep,   // The files as they are now are those that each run begins with.
    renew,  // A run is over, and its changes are to be dropped.
  };

  static constexpr const char* kBetweenPaths = "/./";  // which no plain path holds

  /// Returns when the keeper has done it.
  void ask(Request what) {
    await_keeper();
    request = what;
    ::syscall(SYS_futex, &request, FUTEX_WAKE, INT32_MAX);
    await_keeper();
  }

  /// Returns whether the kernel keeps the program's changes to files apart from the real ones.
  [[nodiscard]] bool has_private_files() const { return has_namespaces && !access.real_files; }

  /// Returns whether the program has network interfaces and ports that no other can see.
  [[nodiscard]] bool has_private_network() const { return has_namespaces && !access.real_network; }

  OutsideAccess access;
  bool has_namespaces;
  bool takes_requests;
  NameList own_hosts;  // the addresses of this machine's interfaces

  std::atomic<Request> request;
  bool may_have_changed;     // The program has done something to a file since the last renewal.
  std::uint32_t generation;  // grows whenever files are mounted anew
  /// The paths at which a call has failed in a way that is owed to the mounts. A directory that
  /// could not be moved ends with a slash.
  NameList failed_paths;
  /// The pairs of such paths between which a file could not be moved, perhaps as for real.
  NameList failed_moves;
  /// The last run has not seen what a native one would, and the keeper has put that right.
  bool must_repeat;

  /// These last, and are for the user to hear of.
  NameList refused_paths;
  NameList refused_addresses;  // that no run can have bound
  NameList unbound_addresses;  // that nobody had bound when a run tried them
  NameList bound_addresses;    // by any run; a port stands as ":80"

 private:
  void await_keeper() {
    for (Request now = request; now != Request::none; now = request)
      ::syscall(SYS_futex, &request, FUTEX_WAIT, now, nullptr);
  }
};

}  // namespace stressmin
