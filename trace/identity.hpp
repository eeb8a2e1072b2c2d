#pragma once

#include <compare>
#include <cstdint>

#include "trace/hash.hpp"

// There are two ways to refer to a thread, a call or a place. An *index* points into the tables of
// one run. An *identity* stays the same when other threads and calls are removed, so only
// identities may be carried from one run to another.

namespace stressmin {

using ThreadIndex = std::uint32_t;
using CallIndex = std::uint32_t;
using CallStackIndex = std::uint32_t;

/// The absent index.
inline constexpr std::uint32_t kNone = UINT32_MAX;
inline constexpr ThreadIndex kMainThread = 0;

/// A thread's identity: a hash of its parent's identity and its spawn number.
enum class ThreadKey : std::uint64_t { main = 1 };

constexpr ThreadKey child_of(ThreadKey parent, std::uint32_t spawn_number) {
  return ThreadKey{mix(static_cast<std::uint64_t>(parent), spawn_number)};
}

/// A call's identity. A call that was moved keeps the thread and iteration it started with.
struct CallId {
  ThreadKey thread = ThreadKey::main;
  std::uint32_t iteration = 0;

  auto operator<=>(const CallId&) const = default;
};

/// A short form of a call's identity, for matching events.
enum class CallTag : std::uint32_t { outside = 0 };

constexpr CallTag tag_of(CallId call) {
  return CallTag{static_cast<std::uint32_t>(call.iteration * 2 +
                                            (static_cast<std::uint64_t>(call.thread) | 1))};
}

/// A place's identity: a hash of its call stack, as modules and offsets.
enum class StackHash : std::uint32_t { any = 0 };

/// A place has at most so many frames. That reaches the user's from the bottom of std::async at
/// -O0.
inline constexpr std::uint32_t kDepthOfAPlace = 24;

/// What strategies know a place by, since it is cheap to tell: for a plain access the instruction,
/// and for any other operation its call stack. Its low bits are always the PageOffset.
enum class LocationId : std::uint32_t { none = 0 };

/// The offset of a return address in its page, which address randomization leaves as it is.
using PageOffset = std::uint16_t;
inline constexpr std::uint32_t kPageOffsets = 4096;

constexpr PageOffset page_offset_of(LocationId location_id) {
  return static_cast<std::uint32_t>(location_id) % kPageOffsets;
}

/// Returns the location that stands for a whole call stack.
constexpr LocationId location_of(StackHash stack_hash, PageOffset instruction) {
  return LocationId{static_cast<std::uint32_t>(stack_hash) / kPageOffsets * kPageOffsets +
                    instruction};
}

/// A pick's identity. Outside a call, `call` is the next call that the thread would make.
struct PickId {
  CallId call;
  bool inside_call = false;
  std::uint32_t draw = 0;

  auto operator<=>(const PickId&) const = default;
};

}  // namespace stressmin
