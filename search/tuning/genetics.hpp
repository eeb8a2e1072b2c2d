#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trace/hash.hpp"

namespace stressmin {

struct Gene {
  std::int64_t least = 0;
  std::int64_t most = 0;
  bool is_ordered = false;  // a mutation moves it a little, and does not draw it afresh
};

using Genome = std::vector<std::int64_t>;

/// The defaults are those of the noise paper's section 5.4.3.
struct Breeding {
  std::uint32_t population = 20;
  std::uint32_t elites = 2;
  std::uint32_t tournament = 4;
  double crossover = 0.25;  // for each gene
  double mutation = 0.01;   // likewise
};

/// Returns the next generation, with the elites first. Of each pair of parents, one is chosen in
/// proportion to its fitness and the other by a tournament.
std::vector<Genome> breed(std::span<const Genome> parents, std::span<const double> fitness,
                          std::span<const Gene> genes, const Breeding& breeding, Random& random);

}  // namespace stressmin
