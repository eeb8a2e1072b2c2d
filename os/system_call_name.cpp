#include "os/system_call_name.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace stressmin {

std::string system_call_name(long number) {
  struct Known {
    long number;
    std::string_view name;
  };
  static constexpr auto kKnown = std::to_array<Known>({
#include "system_calls.inc"
  });
  const auto found = std::ranges::find(kKnown, number, &Known::number);
  return found == kKnown.end() ? "number " + std::to_string(number) : std::string(found->name);
}

}  // namespace stressmin
