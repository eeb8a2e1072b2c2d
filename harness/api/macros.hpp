#pragma once

#include <ostream>
#include <span>
#include <stressmin/detail/shown.hpp>
#include <string>

namespace stressmin {

class detail::Text final : public std::ostream {
 public:
  explicit Text(std::streambuf* buffer) : std::ostream(buffer) {}
};

/// The test has called the harness wrongly. That is exit status 2 under the engine, and
/// std::invalid_argument on real threads.
[[noreturn]] void reject_argument(const std::string& message);

/// Runs the user's operator<<, which must not show in the run, since not all runs do it.
std::string join(std::span<const detail::Shown> values, const char* separator);

/// Returns text such as "deposit(2, 400)"
std::string text_of_call(const char* name, std::span<const detail::Shown> arguments);

}  // namespace stressmin
