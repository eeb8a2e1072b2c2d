#pragma once

#include <cstdint>
#include <vector>

#include "trace/event_kind.hpp"
#include "trace/identity.hpp"

namespace stressmin {

/// Forbids an ordering, by its places in the code, under any scheduler. It gives way only where the
/// run could not go on otherwise.
struct Constraint {
  enum class Kind : std::uint8_t {
    /// From a first step to a last one, the thread is not left. If it has to wait, no other thread
    /// takes an intruding step or a first one.
    atomicity,
    /// A thread waits before a first step until another has taken a last one.
    order,
  };

  enum Role : std::uint8_t { kFirst = 1, kInside = 2, kLast = 4, kIntruder = 8 };

  struct Place {
    static constexpr std::uint64_t key_of(StackHash stack_hash, EventKind kind) {
      return std::uint64_t{static_cast<std::uint32_t>(stack_hash)} << 8 |
             static_cast<std::uint8_t>(kind);
    }

    bool operator==(const Place&) const = default;

    std::uint64_t key = 0;
    std::uint8_t roles = 0;  // Role bits
  };

  /// Which of the many steps at its places an order is about. Steps are counted from 1.
  struct Occurrences {
    std::uint32_t first = 1;  // This one waits, and so do all later ones,
    std::uint32_t last = 1;   // until there have been so many last steps.
    bool in_lockstep =
        false;               // Each first step waits for a last step of its own, at that distance.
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
