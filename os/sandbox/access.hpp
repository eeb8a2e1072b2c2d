#pragma once

#include <string>
#include <vector>

namespace stressmin {

/// What the user allows a test to reach outside its run.
struct OutsideAccess {
  static constexpr const char* kFilesOption = "--real-files";
  static constexpr const char* kNetworkOption = "--real-network";

  /// Returns the options that allow as much.
  [[nodiscard]] std::vector<std::string> options() const {
    std::vector<std::string> words;
    if (real_files) words.emplace_back(kFilesOption);
    if (real_network) words.emplace_back(kNetworkOption);
    return words;
  }

  bool real_files = false;
  bool real_network = false;
};

inline constexpr OutsideAccess kFullAccess{.real_files = true, .real_network = true};

}  // namespace stressmin
