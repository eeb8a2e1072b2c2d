#pragma once

#include <set>
#include <string>
#include <vector>

namespace stressmin {

/// What a test has tried to reach outside its runs, in vain.
struct Refusals {
  [[nodiscard]] bool empty() const {
    return paths.empty() && addresses.empty() && !has_unknown_address;
  }

  std::set<std::string> paths;  // whose changes could not be made private
  std::set<std::string> addresses;
  bool has_unknown_address = false;  // A constructor or another program has tried one.
};

/// Returns a line for the files and one for the network, as far as there is something to say. Each
/// names the option that would allow it.
std::vector<std::string> describe(const Refusals& refusals);

/// Says that the test changes the file, and why the machine cannot keep that private.
std::string describe_lack_of_private_files(const std::string& path, const std::string& reason);

}  // namespace stressmin
