#pragma once

#include <string>

namespace stressmin {

/// The test has called the harness wrongly. That is exit status 2 under the engine, and
/// std::invalid_argument on real threads.
[[noreturn]] void reject_argument(const std::string& message);

}  // namespace stressmin
