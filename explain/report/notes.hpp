#pragma once

#include <string>
#include <string_view>

#include "ddmin/note.hpp"

namespace stressmin {

std::string describe(const ReductionNote& note);

inline constexpr std::string_view kNoCause =
    "No cause could be named: no change to one ordering that was tried makes this run pass.";

}  // namespace stressmin
