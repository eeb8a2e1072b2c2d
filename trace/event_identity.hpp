#pragma once

#include <compare>
#include <vector>

#include "trace/run.hpp"

namespace stressmin {

/// What makes an event the same one in another run of the same build. Addresses and values are left
/// out, because they change when threads or calls are removed.
struct EventIdentity {
  ThreadKey thread = ThreadKey::main;
  CallTag call = CallTag::outside;
  StackHash stack_hash = StackHash::any;
  EventKind kind = EventKind::start;

  auto operator<=>(const EventIdentity&) const = default;
};

EventIdentity identity_of(const Run& run, const Event& event);

/// Returns a hash of the identities of all events, in their order.
std::uint64_t fingerprint_of(const Run& run);

/// Returns, for each event of `a`, the index of the same event in `b`, or kNone. Events with one
/// identity are matched in their order.
std::vector<std::uint32_t> twins_of(const Run& a, const Run& b);

}  // namespace stressmin
