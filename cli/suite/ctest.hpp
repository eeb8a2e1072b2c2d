#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/suite/entry.hpp"

namespace stressmin {

/// Asks CTest for the tests of a build directory. Throws an Error if there are none.
std::vector<SuiteEntry> list_ctest_entries(const std::string& directory);

/// Reads what `ctest --show-only=json-v1` has printed.
std::vector<SuiteEntry> read_ctest_listing(std::string_view text);

}  // namespace stressmin
