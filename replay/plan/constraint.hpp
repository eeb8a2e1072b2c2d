#pragma once

#include <cstdint>
#include <vector>

#include "trace/event_kind.hpp"
#include "trace/identity.hpp"

namespace stressmin {

/// Makes a run behave as if one mistake were mended, by its places in the code and under any
/// scheduler. It gives way only where the run could not go on otherwise.
struct Constraint {
  enum class Kind : std::uint8_t {
    /// While a thread is between a first step and a last one, another waits before a step that
    /// conflicts with any that it has taken there, and before a first, an intruding or a rival one.
    /// A first step also waits while another thread holds a lock that it took in a rival step.
    atomicity,
    /// A thread waits before a first step until another has taken a last one.
    order,
    /// From a first step to a last one, whichever threads take them, no thread takes an intruding
    /// step.
    passing_state,
    /// After a first step, the threads that are asleep at a last one wake up.
    wake_up,
  };

  enum Role : std::uint8_t { kFirst = 1, kInside = 2, kLast = 4, kIntruder = 8, kRival = 16 };

  struct Place {
    static constexpr std::uint64_t key_of(StackHash stack_hash, EventKind kind) {
      return std::uint64_t{static_cast<std::uint32_t>(stack_hash)} << 8 |
             static_cast<std::uint8_t>(kind);
    }

    bool operator==(const Place&) const = default;

    std::uint64_t key = 0;
    LocationId location_id = LocationId::none;
    std::uint8_t roles = 0;  // Role bits
  };

  /// Which of the many steps at its places an order is about. Steps are counted from 1.
  struct Occurrences {
    std::uint32_t first = 1;  // This one waits, and so do all later ones,
    std::uint32_t last = 1;   // until there have been so many last steps.
    /// Each first step waits for a last step of its own, at that distance.
    bool in_lockstep = false;
    bool by_object = false;  // Each address has its own counts.
    bool by_thread = false;  // The places are the same, so only these threads tell the steps apart.
    ThreadKey first_thread = ThreadKey::main;
    ThreadKey last_thread = ThreadKey::main;
  };

  Kind kind = Kind::atomicity;

  /// This is sorted by key. It also has the places without a role, where a thread is known not to
  /// be on its way to a last step. A place that is not listed may be on that way.
  std::vector<Place> places;
  Occurrences occurrences;
};

}  // namespace stressmin
