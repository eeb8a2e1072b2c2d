#pragma once

#include <optional>
#include <string>

namespace stressmin::kernel {

/// Returns a new descriptor for one of the files that describe the processors or register a
/// process, with what it would hold on the machine that the test sees. Returns nothing for any
/// other path.
std::optional<long> open_machine_file(const std::string& path, int flags);

}  // namespace stressmin::kernel
