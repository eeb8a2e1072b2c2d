#pragma once

#include <stdexcept>

namespace stressmin {

/// stressmin could not do its job. The message is one line for the user, which names the cause and
/// what to do about it. It becomes exit status 2 and is never a test failure.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace stressmin
