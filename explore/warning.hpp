#pragma once

#include <string>
#include <variant>

#include "trace/failure.hpp"

namespace stressmin {

/// What a search has to tell the user apart from its result. report/warnings.cpp words these.
namespace warning {

/// The race detector has checked only the first part of some runs.
struct RunsTooLargeToCheck {};

/// Some loads and stores of machine code race, unless they are atomic.
struct MovesMayRace {};

/// A failure of weak memory needs a data race not to order threads, so no further run has weak
/// memory.
struct RacesOrderThreads {};

/// A failure did not repeat in a fresh process, so each run now gets a process of its own.
struct RunsDisturbEachOther {
  std::string failure;  // that did not repeat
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

using SearchWarning = std::variant<warning::RunsTooLargeToCheck, warning::MovesMayRace,
                                   warning::RacesOrderThreads, warning::RunsDisturbEachOther,
                                   warning::TestsFailSerially, warning::CallBlocksOnMutex>;

}  // namespace stressmin
