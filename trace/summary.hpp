#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/sighting.hpp"

namespace stressmin {

/// What an exhaustive search has covered: every schedule, with every value of every pick.
struct Exhaustion {
  std::optional<std::uint32_t> preemptions;  // up to so many, or with any number
  bool is_finished = false;                  // it has nothing left to try
  bool has_cut_spins = false;                // waiting loops were followed for only a few turns
};

/// A hazard in words, which needs no run to be understood.
struct HazardReport {
  struct Party {
    ThreadIndex thread = kNone;
    EventKind kind = EventKind::read;
    std::string object;
    std::string location;
    std::vector<std::string> stack;  // "queue.hpp:12 in Queue::push", innermost first
  };

  Hazard::Kind kind = Hazard::Kind::race;
  std::vector<Party> parties;
};

/// What a search tried, and what it saw apart from failures.
struct Summary {
  struct Share {
    std::string strategy;
    std::uint64_t runs = 0;
  };

  std::string strategy;
  std::uint64_t runs = 0;          // up to the failure, without those made to confirm and describe
  std::uint64_t steps = 0;         // of those runs
  std::uint64_t checked_runs = 0;  // by the race detector
  std::uint64_t behaviours = 0;
  std::vector<Share> shares;
  std::string found_by;  // the strategy of the first failing run
  std::optional<Exhaustion> exhaustion;
  std::vector<HazardReport> hazards;
  bool has_more_hazards = false;  // than were worth describing
};

}  // namespace stressmin
