#pragma once

#include <vector>

#include "replay/plan/noise.hpp"
#include "trace/scenario.hpp"

namespace stressmin {

/// What a settings file chooses for a search, and what `stressmin tune` looks for.
struct Setting {
  Noise noise;
  std::vector<Parameter> parameters;
};

}  // namespace stressmin
