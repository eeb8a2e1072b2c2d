#include "search/generate/prefix_pool.hpp"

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
  trials_.clear();
  allowance_ = known_.size() < kLargestPool ? new_sequences : 0;
}

std::optional<GeneratedTest> PrefixPool::next_trial() {
  for (Candidate& candidate : candidates_) {
    if (candidate.status != Candidate::Status::fresh || !skip_to_rival(candidate)) continue;
    trials_.push_back(&candidate);
    GeneratedTest pair = candidate.test;
    pair.add_object(known_[candidate.compared++].test);
    return pair;
  }
  if (allowance_ == 0 || candidates_.size() >= kMostCandidates) return std::nullopt;
  --allowance_;
  trials_.push_back(&candidates_.emplace_back(Candidate{{extend()}}));
  GeneratedTest trial = trials_.back()->test;
  for (std::uint32_t method = 0; method < method_table_.methods.size(); ++method) {
    const generated::Traits traits = method_table_.methods[method];
    if (method_table_.comparison == generated::Comparison::equality && traits.is_const &&
        !traits.takes_object) {
      trial.observers.push_back({method, 0, scramble(method + 1)});
    }
  }
  return trial;
}

void PrefixPool::learn(std::size_t trial, std::span<const Feedback> feedback) {
  Candidate& candidate = *trials_[trial];
  const auto* state = find_fact<feedback::PrefixState>(feedback);
  const auto* test = find_fact<feedback::TestIdentity>(feedback);
  bool is_fresh = state != nullptr && test != nullptr;
  if (is_fresh && candidate.status == Candidate::Status::untried) {
    const bool has_hash = method_table_.comparison == generated::Comparison::function;
    is_fresh = states_.insert(has_hash ? state->state : test->hash).second;
    candidate.appearance = state->appearance;
  } else if (is_fresh) {
    is_fresh = candidate.status == Candidate::Status::fresh && state->state == 0;
  }
  candidate.status = is_fresh ? Candidate::Status::fresh : Candidate::Status::dropped;
}

GeneratedTest PrefixPool::any() {
  if (known_.empty()) return {.objects = {random_.bits()}};
  // The pool fills up with long ones, so this is the shortest of 1 to 32.
  const GeneratedTest* shortest = &random_.any_of(known_).test;
  for (std::uint32_t looks = 1U << random_.below(6); looks > 1; --looks) {
    const GeneratedTest& other = random_.any_of(known_).test;
    if (other.prefix.size() < shortest->prefix.size()) shortest = &other;
  }
  return *shortest;
}

GeneratedTest PrefixPool::extend() {
  constexpr int kLooks = 8;
  if (random_.one_in(16)) return {.objects = {random_.bits()}};
  GeneratedTest test = known_.empty() || random_.one_in(8)
                           ? GeneratedTest{.objects = {random_.bits()}}
                           : random_.any_of(known_).test;
  for (int look = 0; look < kLooks; ++look) {
    const std::uint32_t method =
        random_.below(static_cast<std::uint32_t>(method_table_.methods.size()));
    // A const method may still fill a cache.
    if (method_table_.methods[method].takes_object ||
        (method_table_.methods[method].is_const && !random_.one_in(4)))
      continue;
    const bool repeats = known_.size() >= kPoolBeforeRepeats && random_.one_in(6);
    std::size_t count = repeats ? 1 + random_.below(4U << random_.below(6)) : 1;
    for (; count > 0 && test.prefix.size() < kLongestPrefix; --count) {
      const bool shares_seed = !repeats && !test.prefix.empty() && random_.one_in(3);
      test.prefix.push_back(
          {method, 0, shares_seed ? random_.any_of(test.prefix).seed : random_.bits()});
    }
    break;
  }
  return test;
}

/// Moves on to the next known sequence that might be equal to the candidate, if there is one.
bool PrefixPool::skip_to_rival(Candidate& candidate) const {
  if (method_table_.comparison != generated::Comparison::equality) return false;
  while (candidate.compared < known_.size() &&
         known_[candidate.compared].appearance != candidate.appearance) {
    ++candidate.compared;
  }
  return candidate.compared < known_.size();
}

}  // namespace stressmin
