#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/suite/entry.hpp"

namespace stressmin {

/// Asks CTest for the tests of a build directory. Throws an Error if there are none. Of several
/// configurations it takes the one that is given, or else the only one that is built.
std::vector<SuiteEntry> list_ctest_entries(const std::string& directory,
                                           const std::optional<std::string>& configuration);

/// Reads what `ctest --show-only=json-v1` has printed.
std::vector<SuiteEntry> read_ctest_listing(std::string_view text);

}  // namespace stressmin
