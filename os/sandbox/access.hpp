#pragma once

#include <string>

namespace stressmin {

/// What the user allows a test to reach outside its run.
struct OutsideAccess {
  /// Returns the options that allow as much, each after a space.
  [[nodiscard]] std::string options() const {
    return std::string(real_files ? " --real-files" : "") + (real_network ? " --real-network" : "");
  }

  bool real_files = false;
  bool real_network = false;
};

inline constexpr OutsideAccess kFullAccess{.real_files = true, .real_network = true};

}  // namespace stressmin
