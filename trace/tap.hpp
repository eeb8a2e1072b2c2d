#pragma once

#include <optional>
#include <string>
#include <string_view>

// The Test Anything Protocol, by which a test fails although its exit status is 0.

namespace stressmin {

struct TapOutput {
  bool has_plan = false;               // Without a line such as "1..4", the output is no TAP.
  std::optional<std::string> failure;  // the first line that says so
};

TapOutput read_tap(std::string_view output);

}  // namespace stressmin
