#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "replay/plan/plan.hpp"

namespace stressmin {

/// The one order of "simpler". Earlier members count for more than all later ones together.
struct Complexity {
  /// A weak choice is as hard to follow as so many preemptions.
  static constexpr std::uint64_t kPreemptionsOfAWeakChoice = 4;

  [[nodiscard]] auto size_of_test() const {
    return std::tuple(stall, memory, threads, calls, unreached, concurrent_calls);
  }

  std::chrono::nanoseconds stall{};
  MemoryModel memory = MemoryModel::sc;
  std::uint64_t threads = 0;  // This is 0 where the schedule counts for more.
  std::uint64_t calls = 0;
  std::uint64_t unreached = 0;  // threads and calls that the failing run ends before
  std::uint64_t concurrent_calls = 0;
  std::uint64_t deviations = 0;  // the next two together
  std::uint64_t weak_choices = 0;
  std::uint64_t preemptions = 0;
  std::uint64_t threads_of_run = 0;
  std::uint64_t picks = 0;  // their sum
  std::uint64_t switches = 0;
  std::uint64_t length = 0;  // its events, and those before its last preemption once more
  std::uint64_t events = 0;

  auto operator<=>(const Complexity&) const = default;
};

/// A call of a test, and the thread that makes it.
struct PlacedCall {
  CallId id;
  ThreadKey thread;
  ThreadKey team;
  std::uint32_t role;  // kNone if it cannot be moved
  Phase phase;

  [[nodiscard]] bool is_concurrent() const { return phase == Phase::concurrent; }
};

/// A test with a failing run of it and, if it has one, a passing run.
struct TestCase {
  Scenario scenario;
  Run failing;
  Run passing;

  /// Returns whether the test marks calls, and so promises that they can be left out.
  [[nodiscard]] bool has_calls() const { return failing.totals.calls + passing.totals.calls > 0; }

  /// Returns the threads, without the main one. Where the test has calls, they are those of both
  /// runs, so also what a run that crashes never gets to.
  [[nodiscard]] std::vector<ThreadRecord> threads() const;

  /// Returns the calls of both runs, in the order in which they took effect.
  [[nodiscard]] std::vector<PlacedCall> calls() const;

  /// A run of a test without calls has as many threads as it happens to get to, so those count for
  /// less than its preemptions, unless `threads_come_first`.
  [[nodiscard]] Complexity complexity(bool threads_come_first) const;
};

/// To guide a longer run by its events costs too much for a small gain.
inline constexpr std::uint64_t kLongestToGuide = 1 << 16;

/// Returns how many events are worth keeping of a run that is to be compared with this one.
std::uint64_t kept_of_a_passing_run(const Run& failing);

/// A changed test, and the guide or the choices that are to lead it to the same failure.
struct Candidate {
  Scenario scenario;
  Guide guide;
  std::optional<std::vector<Choice>> choices;
};

}  // namespace stressmin
