#pragma once

#include <string>

#include "ddmin/note.hpp"

namespace stressmin {

std::string describe(const ReductionNote& note);

}  // namespace stressmin
