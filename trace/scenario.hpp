#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "trace/pacing.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// The iterations [begin, end) of one thread.
struct CallRange {
  ThreadKey thread = ThreadKey::main;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  auto operator<=>(const CallRange&) const = default;
};

/// The calls that a `stress` thread makes in place of its own, or, with `prefix`, those made one
/// by one before the `stress` that `thread` is the first thread of.
struct Script {
  ThreadKey thread = ThreadKey::main;
  bool prefix = false;
  std::vector<CallId> calls;
};

/// Behaviour that the standards allow but programs rarely meet. Off unless the user asks.
struct NondeterminismOptions {
  bool spurious_wakeups = false;
  bool spurious_cas_failures = false;
  bool early_timeouts = false;

  bool operator==(const NondeterminismOptions&) const = default;
};

struct Parameter {
  std::string name;
  int value = 0;
};

/// What a test does, apart from the order in which its threads run.
struct Scenario {
  std::uint64_t seed = 0;  // for picks that are not listed, entropy, the date and heap reuse
  NondeterminismOptions nondeterminism;
  std::vector<ThreadKey> removed_threads;  // sorted
  std::vector<CallRange> removed_calls;    // sorted and disjoint
  std::vector<Script> scripts;
  std::vector<Pick> picks;  // sorted by id
  std::vector<Parameter> parameters;
  Pacing pacing;
  std::uint64_t date_seed = 0;  // Unless it is 0, the date follows this and not `seed`.
  MemoryModel memory = MemoryModel::sc;
  /// Holds may outlast the sleeps and timeouts of other threads for so long in all.
  std::chrono::nanoseconds stall{};

  /// Returns the second of the year at which the run begins.
  [[nodiscard]] std::uint32_t date() const {
    constexpr std::uint64_t kSecondsOfAYear = std::uint64_t{365} * 24 * 60 * 60;
    return static_cast<std::uint32_t>((date_seed != 0 ? date_seed : seed) % kSecondsOfAYear);
  }

  /// Returns whether the heap hands a freed block out again at once, or else keeps it aside.
  static bool reuses_blocks(std::uint64_t seed) { return seed % 2 == 0; }

  [[nodiscard]] bool removes(ThreadKey thread) const;
  [[nodiscard]] bool removes(CallId call) const;
  /// Returns the first iteration from that of `call` on that is not removed.
  [[nodiscard]] std::uint32_t next_kept(CallId call) const;
  [[nodiscard]] const Script* script_for(ThreadKey thread, bool prefix) const;
  [[nodiscard]] const Pick* pick_for(const PickId& id) const;

  void remove(std::span<const ThreadKey> threads);
  void remove(std::span<const CallId> calls);
  void remove(std::vector<CallRange> ranges);

  /// Lowers the stall and the memory model to what `run` has needed, which leaves it the same run.
  void keep_needs_of(const Run& run);

  /// Returns whether any thread or call has been removed or moved.
  [[nodiscard]] bool is_reduced() const;

  /// Fixes the picks to those that `run` drew. Listed picks that it did not reach stay.
  /// In a test without calls, rand() keeps to its own sequence, which the test may rely on.
  void keep_picks_of(const Run& run);

 private:
  void forget_unreachable_picks();
};

/// The pacing is left out, since it does not make another test.
std::uint64_t hash_of(const Scenario& scenario);

}  // namespace stressmin
