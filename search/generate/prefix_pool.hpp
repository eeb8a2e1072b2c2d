#pragma once

#include <list>
#include <optional>
#include <unordered_set>

#include "search/generate/generated_test.hpp"

namespace stressmin {

/// Sequences of calls that each bring one object into another state, as in section III-A of Nistor,
/// Luo, Pradel, Gross and Marinov, "Ballerina". A new one is a known one and one more call. A run
/// of it, a *trial*, shows whether it fails or ends in a known state, and then it is dropped.
///
/// `==` needs both objects in one process, so it takes a further trial for each known sequence.
/// The const methods' results tell most states apart before that.
class PrefixPool {
 public:
  PrefixPool(const MethodTable& method_table, Random& random)
      : method_table_(method_table), random_(random) {}

  /// Settles the last batch's trials, and allows so many new sequences in the next.
  void begin_batch(std::size_t new_sequences);

  /// The batch's trials are numbered in the order in which they come from here.
  std::optional<GeneratedTest> next_trial();
  void learn(std::size_t trial, std::span<const Feedback> feedback);

  /// Returns one object with its prefix. Short ones are likelier.
  GeneratedTest any();

  [[nodiscard]] std::size_t size() const { return known_.size(); }

 private:
  struct Sequence {
    GeneratedTest test;
    std::uint64_t appearance = 0;  // a hash of what its const methods return
  };

  struct Candidate : Sequence {
    enum class Status : std::uint8_t { untried, fresh, dropped };

    Status status = Status::untried;
    std::size_t compared = 0;  // with so many of the known sequences
  };

  GeneratedTest extend();
  bool skip_to_rival(Candidate& candidate) const;

  const MethodTable& method_table_;
  Random& random_;
  std::vector<Sequence> known_;
  std::list<Candidate> candidates_;
  std::vector<Candidate*> trials_;
  std::unordered_set<std::uint64_t> states_;
  std::size_t allowance_ = 0;
};

}  // namespace stressmin
