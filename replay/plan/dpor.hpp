#pragma once

#include <cstdint>

#include "replay/outcome/gaps.hpp"
#include "trace/identity.hpp"

// What the two halves of the `dpor` strategy tell each other. Its planner has the tree of runs, and
// its scheduler makes one run and finds the races in it. They number the steps of a run from 1,
// where step 1 stands for all that comes before the first scheduling point.
//
// The planner's tree is search/planners/dpor_tree.hpp. The rest is in search/dpor/, and runs in the
// workers, so that it scales with --jobs. There, step_log.hpp alone says which steps depend on each
// other. An operation that it knows nothing of counts as a write of its object, and a system call
// as a write of the whole kernel. race_finder.hpp orders a finished run by vector clocks, and sends
// each race with the threads that can begin its reversal. lap_watcher.hpp turns waiting loops into
// waits, and scheduler.cpp follows the directives and keeps the sleep set.

namespace stressmin {

/// A set of threads, with one bit for each index.
using ThreadMask = std::uint64_t;

constexpr ThreadMask mask_of(ThreadIndex thread) { return ThreadMask{1} << thread; }

/// A run is analyzed only as long as it has no more than so many threads and steps.
inline constexpr std::uint32_t kMostDporThreads = 64;
inline constexpr std::uint32_t kMostDporSteps = 100'000;

/// Some bytes that a step depends on or changes. Addresses above those of the program stand for
/// state that is not in memory, such as the queue of a condition.
struct Touch {
  enum class Mode : std::uint8_t {
    read,
    write,
    add,  // It is a change that commutes with others of its kind.
    pop,  // The step returns from the frames that lay here.
  };

  /// A touch of this size covers all addresses.
  static constexpr std::uint32_t kEverything = UINT32_MAX;

  [[nodiscard]] constexpr std::uint64_t end() const {
    return size == kEverything ? UINT64_MAX : address + size;
  }
  bool operator==(const Touch&) const = default;

  std::uint64_t address = 0;
  std::uint32_t size = 1;
  Mode mode = Mode::write;
};

constexpr bool commute(Touch::Mode a, Touch::Mode b) { return a == b && a != Touch::Mode::write; }

constexpr bool conflict(const Touch& a, const Touch& b) {
  return !commute(a.mode, b.mode) && a.address < b.end() && b.address < a.end();
}

/// What the scheduler is to do at one step. Wherever it has no directive, it stays on its thread,
/// and takes option 0 of a choice.
struct Directive {
  enum class Kind : std::uint8_t {
    sleep,   // The thread `subject` is not run until a step conflicts with `touch`.
    run,     // The thread `subject` takes this step.
    choose,  // The choice with the number `subject` within this step takes `option`.
  };

  std::uint32_t step = 0;
  Kind kind = Kind::run;
  std::uint32_t subject = 0;
  std::uint32_t option = 0;
  Touch touch;
};

}  // namespace stressmin
