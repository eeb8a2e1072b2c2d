#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "trace/run.hpp"

namespace stressmin {

/// Failures of one kind, with the same methods executing.
struct Cluster {
  struct Member {
    std::string path;
    RunSize size;
    Failure failure;
  };

  std::string test;
  std::string kind;                    // "deadlock", "wrong result", "std::out_of_range", ...
  std::vector<std::string> methods;    // sorted
  std::set<std::string> stuck_places;  // of a hang in which no call is marked
  std::vector<Member> members;         // the smallest first
  std::uint64_t failures = 0;          // a search saves one trace for many failing runs
};

struct Clustering {
  std::vector<Cluster> clusters;   // the largest first
  std::vector<std::string> order;  // all paths, in the order in which to read them
};

}  // namespace stressmin
