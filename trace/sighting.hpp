#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "trace/event.hpp"

namespace stressmin {

/// One fact about one run of a series. These are all that a search learns from.
struct Sighting {
  enum class Kind : std::uint8_t {
    touched,     // a: the spot of a plain access
    shared,      // a: a spot that conflicted with another thread; b: 1 if under a common lock
    conflict,    // an Ordering, of `a` and `b`, that would put off the step at the spot `key`
    suspicion,   // an Ordering that would make a suspicion real
    reads_from,  // the step at `b` saw what another thread did at `a`, or with no `a`, did not
    behaviour,   // key: a hash of all the run's reads_from pairs
    tally,       // the thread `key` took `b` steps at the spot `a`
    hazard,      // key: the identity of a Hazard; a: its kind
    overflow,    // the run was too large to be watched to its end
    branch,      // choice `a` had `b` other options, each of the Price `key`; b is 0 past the bound
    spin,        // a waiting loop was cut short
    reuse,       // an allocation could have had a freed block
    wait,        // a loop ended by another thread's doing. key: the bits of its Poll
    cut,         // the run was ended early. key: its steps
    hurried,     // the test has seen time pass faster than it would on a real machine
    long_run,    // a run that is not short came to its end. key: its steps
    failure,     // key: the failure's signature; a: 1 if the test was generated
    witnessed,   // AtomRace has fired in this run
    task,        // of the Metric `a`, with the weight `b`; key: its identity
    warning,     // of GoldiLocks; key: its identity
    place,       // the Site `a` was visited, or with `b` contended
    steps,       // key: how many the run took
    method,      // the class under test has the method `a`; see trace/generated.hpp
    test,        // key: a hash of a generated test's calls
    state,  // after a sound prefix. key: Transcript::state; a: a hash of the observers' results
    stuck_at_lock,  // a generated call waits for ever for a mutex, as it does in a serial order
    excused,  // the call with the tag `a`, of the method `key`, is fatal in a serial order; b: and
              // here
  };

  Kind kind = Kind::touched;
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint64_t key = 0;
  std::uint64_t run = 0;
};

/// What an exhaustive search pays for leaving the default at a choice.
enum class Price : std::uint8_t { nothing, preemption, pick };

/// Where a run's sightings go.
class Logbook {
 public:
  virtual void write(const Sighting& sighting) = 0;

 protected:
  ~Logbook() = default;
};

/// What a detector has found in a run, whether or not that run failed.
struct Hazard {
  enum class Kind : std::uint8_t {
    race,            // two accesses that nothing orders
    witnessed_race,  // two accesses that were about to happen at the same moment
    doubtful_race,   // the same as the first, but a library's unseen atomics may order them
    race_of_moves,   // likewise, but machine code does not show whether the two are atomic
    lockset,
    atomicity,
    lock_order,
  };

  /// One of the actions that make it up.
  struct Party {
    ThreadIndex thread = kNone;
    EventKind kind = EventKind::read;
    std::uint64_t address = 0;
    PlaceIndex place = kNone;
    std::uint32_t event = 0;
  };

  Kind kind = Kind::race;
  std::uint64_t identity = 0;  // the same in every run
  std::vector<Party> parties;
};

/// Races are facts. The other kinds come from detectors that can be wrong.
constexpr bool is_race(Hazard::Kind kind) { return kind <= Hazard::Kind::witnessed_race; }

}  // namespace stressmin
