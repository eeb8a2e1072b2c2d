#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "trace/mutant.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// The first time that the runs of a surveyed program have synchronized in this way at this place.
struct Arrival {
  [[nodiscard]] std::span<const CodeAddress> stack() const {
    return std::span(frames).first(std::min(depth, kDepthOfAPlace));
  }

  StackHash place = StackHash::any;
  Operators operators;           // that the operation allows
  bool is_alone = false;         // No other thread was alive.
  bool is_waited_under = false;  // The thread has waited on a condition with the lock taken here.
  std::uint32_t depth = 0;
  std::array<CodeAddress, kDepthOfAPlace> frames{};  // return addresses, innermost first
};

}  // namespace stressmin
