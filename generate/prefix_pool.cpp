#include "generate/prefix_pool.hpp"

#include <algorithm>

namespace stressmin {
namespace {

constexpr std::size_t kLargestPool = 1000;
constexpr std::size_t kLongestPrefix = 128;

/// A large pool gets runs of one call too, which fill a buffer or force a resize.
constexpr std::size_t kPoolBeforeRepeats = 24;

constexpr std::size_t kMostCandidates = 64;

}  // namespace

void PrefixPool::begin_batch(std::size_t new_sequences) {
  std::erase_if(candidates_, [&](Candidate& candidate) {
    if (candidate.status != Candidate::Status::fresh) return true;
    if (skip_to_rival(candidate)) return false;
    known_.push_back(std::move(candidate));
    return true;
  });
  probes_.clear();
  allowance_ = known_.size() < kLargestPool ? new_sequences : 0;
}

std::optional<Sketch> PrefixPool::next_probe() {
  for (Candidate& candidate : candidates_) {
    if (candidate.status != Candidate::Status::fresh || !skip_to_rival(candidate)) continue;
    probes_.push_back(&candidate);
    Sketch pair = candidate.sketch;
    pair.add_object(known_[candidate.compared++].sketch);
    return pair;
  }
  if (allowance_ == 0 || candidates_.size() >= kMostCandidates) return std::nullopt;
  --allowance_;
  probes_.push_back(&candidates_.emplace_back(Candidate{{extend()}}));
  Sketch probe = probes_.back()->sketch;
  for (std::uint32_t method = 0; method < menu_.methods.size(); ++method) {
    const generated::Traits traits = menu_.methods[method];
    if (menu_.comparison == generated::Comparison::equality && traits.is_const &&
        !traits.takes_object) {
      probe.observers.push_back({method, 0, scramble(method + 1)});
    }
  }
  return probe;
}

void PrefixPool::learn(std::size_t probe, std::span<const Sighting> sightings) {
  Candidate& candidate = *probes_[probe];
  const auto* state = find_fact<feedback::PrefixState>(sightings);
  const auto* test = find_fact<feedback::TestIdentity>(sightings);
  bool is_fresh = state != nullptr && test != nullptr;
  if (is_fresh && candidate.status == Candidate::Status::untried) {
    const bool has_hash = menu_.comparison == generated::Comparison::function;
    is_fresh = states_.insert(has_hash ? state->state : test->hash).second;
    candidate.appearance = state->appearance;
  } else if (is_fresh) {
    is_fresh = candidate.status == Candidate::Status::fresh && state->state == 0;
  }
  candidate.status = is_fresh ? Candidate::Status::fresh : Candidate::Status::dropped;
}

Sketch PrefixPool::any() {
  if (known_.empty()) return {.objects = {random_.bits()}};
  // The pool fills up with long ones, so this is the shortest of 1 to 32.
  const Sketch* shortest = &random_.any_of(known_).sketch;
  for (std::uint32_t looks = 1U << random_.below(6); looks > 1; --looks) {
    const Sketch& other = random_.any_of(known_).sketch;
    if (other.prefix.size() < shortest->prefix.size()) shortest = &other;
  }
  return *shortest;
}

Sketch PrefixPool::extend() {
  constexpr int kLooks = 8;
  if (random_.one_in(16)) return {.objects = {random_.bits()}};
  Sketch sketch = known_.empty() || random_.one_in(8) ? Sketch{.objects = {random_.bits()}}
                                                      : random_.any_of(known_).sketch;
  for (int look = 0; look < kLooks; ++look) {
    const std::uint32_t method = random_.below(static_cast<std::uint32_t>(menu_.methods.size()));
    // A const method may still fill a cache.
    if (menu_.methods[method].takes_object ||
        (menu_.methods[method].is_const && !random_.one_in(4)))
      continue;
    const bool repeats = known_.size() >= kPoolBeforeRepeats && random_.one_in(6);
    std::size_t count = repeats ? 1 + random_.below(4U << random_.below(6)) : 1;
    for (; count > 0 && sketch.prefix.size() < kLongestPrefix; --count) {
      const bool shares_seed = !repeats && !sketch.prefix.empty() && random_.one_in(3);
      sketch.prefix.push_back(
          {method, 0, shares_seed ? random_.any_of(sketch.prefix).seed : random_.bits()});
    }
    break;
  }
  return sketch;
}

/// Moves on to the next known sequence that might be equal to the candidate, if there is one.
bool PrefixPool::skip_to_rival(Candidate& candidate) const {
  if (menu_.comparison != generated::Comparison::equality) return false;
  while (candidate.compared < known_.size() &&
         known_[candidate.compared].appearance != candidate.appearance) {
    ++candidate.compared;
  }
  return candidate.compared < known_.size();
}

}  // namespace stressmin
