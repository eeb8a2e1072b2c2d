#pragma once

#include <algorithm>

#include "replay/operation.hpp"

namespace stressmin {

/// The bytes that a step touches, and whether it changes them. A step on a lock or another
/// primitive touches its first byte.
struct Footprint {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  bool modifies = false;
};

constexpr bool overlap(const Footprint& a, const Footprint& b) {
  return a.address < b.address + std::max<std::uint64_t>(b.size, 1) &&
         b.address < a.address + std::max<std::uint64_t>(a.size, 1);
}

/// Returns whether two steps of different threads may give another result in the other order.
/// Schedulers, detectors and the search for a cause all use this one relation.
constexpr bool conflict(const Footprint& a, const Footprint& b) {
  return (a.modifies || b.modifies) && overlap(a, b);
}

/// An operation that has `failed`, such as a compare-exchange, has only read.
constexpr Footprint footprint_of(const Operation& operation, bool failed = false) {
  return {operation.address, operation.size, !only_reads(operation.kind) && !failed};
}

constexpr Footprint footprint_of(const Event& event) {
  // The value of a free, a copy or a fill is its length.
  const bool is_wide =
      event.kind == EventKind::free || (is_plain_access(event.kind) && event.size == 0);
  return {event.address, is_wide ? event.value : event.size, modifies_object(event)};
}

constexpr bool conflict(const Event& a, const Event& b) {
  return a.thread != b.thread && has_object(a.kind) && has_object(b.kind) &&
         conflict(footprint_of(a), footprint_of(b));
}

}  // namespace stressmin
