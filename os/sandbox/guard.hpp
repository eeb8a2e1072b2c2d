#pragma once

#include "os/descriptor.hpp"
#include "os/sandbox/state.hpp"

namespace stressmin {

/// Where the machine allows no namespaces, nothing can be made private. A seccomp filter then stops
/// each call that would change a file or reach an address, and the guard refuses it and notes what
/// it was for.
class Guard {
 public:
  /// Puts the filter on this process and on all that it starts. Throws an Error if the machine does
  /// not allow that. Once the guard is gone, the calls that the filter stops fail with ENOSYS.
  explicit Guard(OutsideAccess access);

  /// This becomes readable when a call has been stopped.
  [[nodiscard]] int descriptor() const { return listener_.number(); }

  /// Decides on one such call.
  void answer(SandboxState& state) const;

 private:
  Descriptor listener_;
};

}  // namespace stressmin
