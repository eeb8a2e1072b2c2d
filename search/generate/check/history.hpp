#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "trace/run.hpp"

namespace stressmin {

/// When a call began and ended, on a clock that ticks at nothing else and starts at 1.
struct Interval {
  std::uint32_t began = 0;
  std::uint32_t ended = 0;  // 0 if it never did

  [[nodiscard]] bool has_ended() const { return ended != 0; }
  [[nodiscard]] bool precedes(const Interval& other) const {
    return has_ended() && ended < other.began;
  }
};

/// One call of a generated test, and what came of it.
struct HistoryCall : Interval {
  CallTag tag = CallTag::outside;
  CallIndex call = kNone;  // in a recorded run
  ThreadIndex thread = kMainThread;
  std::uint32_t method = 0;
  Phase phase = Phase::concurrent;
  bool threw = false;
  bool is_allowed = false;        // what it threw was declared as allowed
  std::uint64_t picks = 0;        // a hash of its method, object and arguments
  std::uint64_t digest = 0;       // equal for equal results
  std::array<char, 96> result{};  // as text
};

/// What a run of a generated test did. It is plain data, so that it outlives a crash in the memory
/// that the processes share.
struct History {
  static constexpr std::size_t kMostCalls = 512;
  static constexpr std::size_t kMostMethods = 256;

  struct Method {
    std::array<char, 64> name;
    std::array<char, 64> file;
    int line;
  };

  [[nodiscard]] std::span<const HistoryCall> calls() const {
    return {entries.data(), std::min<std::size_t>(size, kMostCalls)};
  }

  bool is_open;  // the run has reached a generated test
  bool has_model;
  std::uint32_t size;
  std::uint32_t clock;
  std::uint64_t initial_picks;  // a hash of all that was picked before the first call
  std::uint64_t state;          // after the prefix: its hash, or whether the two objects are equal
  std::array<Method, kMostMethods> methods;
  std::array<HistoryCall, kMostCalls> entries;  // in the order in which they began
};

}  // namespace stressmin
