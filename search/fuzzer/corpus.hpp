#pragma once

#include <cstdint>
#include <vector>

#include "replay/outcome/feedback.hpp"
#include "replay/plan/schedule.hpp"

namespace stressmin {

/// A run that has shown a new behaviour, with all that it takes to make it again.
struct CorpusEntry {
  std::uint64_t seed = 0;
  std::uint64_t input_seed = 0;
  bool filters_accesses = true;
  strategy::Sampled schedule;
  feedback::Reached reached{};
  double weight = 1;
  bool has_new_steps = false;  // It has a new place or pair, and was not analyzed.
  std::uint32_t uses = 0;
};

/// What one search of a test leaves to the next.
struct Corpus {
  std::uint64_t runs = 0;  // of all searches so far
  std::uint64_t runs_to_last_novelty = 0;
  std::vector<Behaviour> behaviours;
  std::vector<CorpusEntry> entries;
};

}  // namespace stressmin
