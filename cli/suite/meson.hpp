#pragma once

#include <string>
#include <vector>

#include "cli/suite/entry.hpp"

namespace stressmin {

bool is_meson_build(const std::string& directory);

/// Returns the tests of such a directory. Throws an Error if there are none.
std::vector<SuiteEntry> list_meson_entries(const std::string& directory);

}  // namespace stressmin
