#pragma once

#include <cstdint>
#include <variant>

#include "trace/memory_order.hpp"

namespace stressmin {

/// Why a reduced test is not smaller, or is less certain than usual. explain/report/notes.cpp words
/// these.
namespace note {

struct StoppedEarly {};

/// A generated test goes wrong even when no two of its calls overlap.
struct WrongUnderEverySchedule {};

/// The original failed under every schedule that was tried.
struct NoPassingSchedule {
  std::uint64_t runs;
  bool has_calls;
  bool reduced_test_can_pass;
};

/// The serial run was cut after so many steps.
struct NoPassingRunEnded {
  std::uint64_t steps;
};

struct NoMarkedCalls {};

/// The run has had one thread, and no input that could be made simpler.
struct FailsAlone {};

/// An exhaustive search of so many runs has found no failure with fewer preemptions than these.
struct NoSmallerSchedule {
  std::uint64_t preemptions;
  std::uint64_t runs;
};

/// A search of so many runs has covered each test with one call fewer, and found no failure.
struct EveryCallIsNeeded {
  std::uint64_t runs;
  MemoryModel memory;
};

/// The smaller tests fail in serial orders, as they do if a check compares with a fixed total.
struct SmallerTestsAreWrong {};

}  // namespace note

using ReductionNote =
    std::variant<note::StoppedEarly, note::WrongUnderEverySchedule, note::NoPassingSchedule,
                 note::NoPassingRunEnded, note::NoMarkedCalls, note::FailsAlone,
                 note::NoSmallerSchedule, note::SmallerTestsAreWrong, note::EveryCallIsNeeded>;

}  // namespace stressmin
