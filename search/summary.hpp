#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/outcome/lasting_change.hpp"
#include "replay/plan/dpor.hpp"
#include "search/coverage.hpp"
#include "search/reach.hpp"
#include "search/tuning/tuning.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// What an exhaustive search has covered: every schedule, with every value of every pick.
struct Exhaustion {
  std::optional<std::uint32_t> preemptions;  // up to so many, or with any number
  bool is_finished = false;                  // it has nothing left to try
  bool has_cut_spins = false;                // waiting loops were followed for only a few turns
  bool is_of_a_shard = false;                // it has had only its own branches of the tree
};

/// How far a search with partial-order reduction has come.
struct DporProgress {
  std::uint64_t classes = 0;         // of equivalent schedules, each of which has had a run
  std::uint64_t redundant_runs = 0;  // that turned out to be in the class of another
  std::uint64_t open_runs = 0;       // that are known to be still to come
};

/// What a search of generated tests has covered.
struct Generation {
  std::uint64_t tests = 0;     // that differ from each other
  std::uint64_t explored = 0;  // to the end
  std::uint64_t skipped = 0;   // since a serial order of theirs is fatal
  std::uint64_t prefixes = 0;
  std::optional<std::uint32_t> preemptions;  // the bound, if there is one
  bool is_sampled = false;
};

/// A detector's report in words, which needs no run to be understood.
struct ResolvedReport {
  struct Access {
    ThreadIndex thread = kNone;
    EventKind kind = EventKind::read;
    std::string object;
    std::string location;
    std::vector<std::string> stack;  // "queue.hpp:12 in Queue::push", innermost first
    SourceLine line;                 // the innermost of those
  };

  DetectorReport::Kind kind = DetectorReport::Kind::race;
  std::vector<Access> accesses;
  std::vector<ResolvedReport> related;  // further races that the same missing ordering explains
  std::string stable_name;
};

/// For each entry of the suppressions, this has how many failing runs or distinct races it has
/// matched.
using SuppressionCounts = std::map<std::string, std::uint64_t>;

/// What a search tried, and what it saw apart from failures.
struct Summary {
  struct Share {
    std::string strategy;
    std::uint64_t runs = 0;
  };

  /// Returns whether `dpor` has covered every schedule, and has left no gap.
  [[nodiscard]] bool is_proof() const {
    return exhaustion && !exhaustion->is_of_a_shard && dpor && gaps == 0;
  }

  std::string strategy;
  std::uint64_t runs = 0;          // up to the failure, without those made to confirm and describe
  std::uint64_t steps = 0;         // of those runs
  std::uint64_t cut_runs = 0;      // that were ended early, and counted as passing so far
  std::uint64_t longest = 0;       // the greatest Outcome::length of one that has passed
  std::uint64_t checked_runs = 0;  // by the race detector
  std::uint64_t witnessed_runs = 0;  // in which AtomRace fired
  Reach reach;
  std::uint64_t weak_runs = 0;           // that had weak memory, in a test to which that matters
  MemoryModel memory = MemoryModel::sc;  // the weakest that was allowed
  std::uint64_t lasting_runs = 0;        // after which the next run needed a new process
  LastingChange lasting_change = LastingChange::none;  // that the last of those has made
  std::vector<Share> shares;
  std::string found_by;  // the strategy of the first failing run
  std::optional<Exhaustion> exhaustion;
  std::optional<DporProgress> dpor;
  GapSet gaps = 0;  // that stand in the way of a proof
  std::optional<Generation> generation;
  std::optional<Coverage> coverage;
  std::optional<Tuning> tuning;
  std::vector<std::uint64_t> occurrences;  // of each distinct failure
  /// Where the threads were in a run that the time ran out on, if that leaves the result open.
  std::optional<Run> unfinished;
  std::vector<ResolvedReport> detector_reports;
  bool has_more_detector_reports = false;  // than were worth describing
  SuppressionCounts suppressed;
};

/// Adds the summary of another search of the same test. A race that both have seen counts once.
void add_to(Summary& total, Summary part);

}  // namespace stressmin
