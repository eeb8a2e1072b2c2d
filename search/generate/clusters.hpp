#pragma once

#include <string>

#include "search/generate/cluster.hpp"
#include "trace/trace.hpp"

namespace stressmin {

/// Groups failures by their kind and the methods that were executing, as in section IV of the
/// Ballerina paper. Failures that are alike in these tend to be all real or all harmless.
class Clusterer {
 public:
  /// Returns whether the trace is the first of its cluster. It stands for so many `failures`.
  bool add(const Trace& trace, const std::string& path, std::uint64_t failures = 1);

  /// The order of reading is the paper's: the clusters in a random order, round after round, and a
  /// random member of each.
  [[nodiscard]] Clustering result(std::uint64_t seed) const;

 private:
  std::vector<Cluster> clusters_;
};

}  // namespace stressmin
