#pragma once

#include <stdexcept>
#include <string>

namespace stressmin {

/// stressmin could not do its job. The message is one line for the user, which names the cause and
/// what to do about it. It becomes exit status 2 and is never a test failure.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws an Error of the form "`what`: <errno as text>".
[[noreturn]] void throw_system_error(const std::string& what);

/// Throws a std::logic_error unless the condition holds. Such checks stay on in release builds,
/// because a wrong answer costs more than an internal error.
inline void check_invariant(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(std::string("it should hold that ") + invariant);
}

}  // namespace stressmin
