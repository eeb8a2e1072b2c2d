#pragma once

#include "ddmin/numbers/constants.hpp"
#include "ddmin/numbers/outline.hpp"

namespace stressmin {

/// What a token does for the size of a test. A later role wins over an earlier one.
enum class Role : std::uint8_t {
  none,  // It is no part of the test, or has to stay.
  other,
  check,   // It is part of what the test expects.
  range,   // of keys, or a capacity
  driver,  // of a loop, a spawn or a duration
};

/// Returns the role of each token. A name passes its role on to the tokens that define it.
std::vector<Role> roles_in(const Outline& outline, const SourceUsage& usage);

}  // namespace stressmin
