#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "trace/failure.hpp"

namespace stressmin {

/// What a search has to tell the user apart from its result. explain/report/warnings.cpp words
/// these.
namespace warning {

/// The race detector has checked only the first part of some runs.
struct RunsTooLargeToCheck {};

/// A failure needs a stall, and the search goes on for one that does not.
struct FailsAfterAStall {
  std::chrono::nanoseconds stall;
};

/// Some loads and stores of machine code race, unless they are atomic.
struct MovesMayRace {};

/// A failure of weak memory needs a volatile flag not to order threads, so its stale loads see the
/// newest values from now on.
struct RacesOrderThreads {};

/// A failure did not repeat in a fresh process, so each run now gets a process of its own.
struct RunsDisturbEachOther {
  std::string failure;  // that did not repeat
};

/// The time has ended before the threads of these processes were searched. The first has number 0.
struct ProcessesLeftOut {
  std::vector<std::uint32_t> numbers;
};

/// Some generated tests fail like this even in a serial order, and are skipped.
struct TestsFailSerially {
  Failure failure;
};

/// A generated call waits for ever for a mutex even in a serial order.
struct CallBlocksOnMutex {
  Failure failure;
};

}  // namespace warning

using SearchWarning =
    std::variant<warning::RunsTooLargeToCheck, warning::MovesMayRace, warning::RacesOrderThreads,
                 warning::RunsDisturbEachOther, warning::ProcessesLeftOut,
                 warning::TestsFailSerially, warning::CallBlocksOnMutex, warning::FailsAfterAStall>;

}  // namespace stressmin
