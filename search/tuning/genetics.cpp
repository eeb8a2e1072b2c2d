#include "search/tuning/genetics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stressmin {
namespace {

double fraction(Random& random) {
  return std::ldexp(static_cast<double>(random.bits() >> 11), -53);
}

/// By the sum of twelve, which unlike a logarithm gives the same bits with every library.
double gaussian(Random& random) {
  double sum = -6;
  for (int i = 0; i < 12; ++i) sum += fraction(random);
  return sum;
}

std::size_t in_proportion(std::span<const double> fitness, Random& random) {
  double left = fraction(random) * std::accumulate(fitness.begin(), fitness.end(), 0.0);
  for (std::size_t i = 0; i < fitness.size(); ++i) {
    left -= fitness[i];
    if (left < 0) return i;
  }
  return random.below(static_cast<std::uint32_t>(fitness.size()));
}

std::size_t by_tournament(std::span<const double> fitness, std::uint32_t size, Random& random) {
  const double* best = &random.any_of(fitness);
  for (; size > 1; --size) {
    const double& rival = random.any_of(fitness);
    if (rival > *best) best = &rival;
  }
  return static_cast<std::size_t>(best - fitness.data());
}

std::int64_t mutated(std::int64_t value, const Gene& gene, Random& random) {
  const auto span = static_cast<double>(gene.most - gene.least);
  if (!gene.is_ordered)
    return gene.least + static_cast<std::int64_t>(fraction(random) * (span + 1));
  return std::clamp<std::int64_t>(value + std::llround(gaussian(random) * std::max(span / 10, 2.0)),
                                  gene.least, gene.most);
}

}  // namespace

std::vector<Genome> breed(std::span<const Genome> parents, std::span<const double> fitness,
                          std::span<const Gene> genes, const Breeding& breeding, Random& random) {
  std::vector<std::size_t> ranking(parents.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::stable_sort(ranking, std::greater(), [&](std::size_t i) { return fitness[i]; });
  std::vector<Genome> children;
  for (std::size_t i = 0; i < std::min<std::size_t>(breeding.elites, parents.size()); ++i)
    children.push_back(parents[ranking[i]]);
  while (children.size() < breeding.population) {
    Genome first = parents[in_proportion(fitness, random)];
    Genome second = parents[by_tournament(fitness, breeding.tournament, random)];
    for (std::size_t i = 0; i < genes.size(); ++i) {
      if (fraction(random) < breeding.crossover) std::swap(first[i], second[i]);
      for (Genome* child : {&first, &second}) {
        if (fraction(random) < breeding.mutation)
          (*child)[i] = mutated((*child)[i], genes[i], random);
      }
    }
    children.push_back(std::move(first));
    children.push_back(std::move(second));
  }
  children.resize(breeding.population);
  return children;
}

}  // namespace stressmin
