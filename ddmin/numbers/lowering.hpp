#pragma once

#include <functional>

#include "ddmin/numbers/constants.hpp"

namespace stressmin {

/// What has become of a test with lower numbers.
enum class Lowered : std::uint8_t {
  stands,
  passes,     // The numbers may be too low for the bug.
  is_wrong,   // It does not compile, or fails for another reason.
  not_tried,  // The builds or the time are used up.
};

/// Looks for the lowest values that stand, in few attempts. It lowers all numbers at once, less and
/// less far, and halves the set if that makes the test wrong. Then it bisects each by itself. The
/// last values that have stood are the result.
Values lower_numbers(std::span<const TestNumbers::Number> numbers,
                     const std::function<Lowered(const Values&)>& attempt);

}  // namespace stressmin
