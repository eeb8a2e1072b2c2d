#pragma once

#include <cstdint>
#include <vector>

#include "replay/plan/setting.hpp"

namespace stressmin {

/// How a search for the best setting went.
struct Tuning {
  struct Generation {
    double best = 0;  // fitness
    double mean = 0;
    std::uint64_t failures = 0;
  };

  std::vector<Generation> generations;
  Setting best;
  double fitness = 0;  // this and the next two are of all runs under `best`
  std::uint64_t runs = 0;
  std::uint64_t failures = 0;
};

}  // namespace stressmin
