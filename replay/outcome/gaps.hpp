#pragma once

#include <cstdint>

namespace stressmin {

/// The things that a search has not covered, even when it has no run left to make. A proof needs
/// there to be none. explain/report/proof_text.cpp has the words for each.
enum Uncovered : std::uint16_t {
  kCutLoop = 1,             // A loop that may be no mere wait was followed for only a few laps.
  kTiming = 2,              // A sleep, a timeout or a signal came only when it was due.
  kInputs = 4,              // The test has read a clock or drawn random numbers.
  kUnseenCode = 8,          // Some code is there whose accesses are not seen.
  kTooLarge = 16,           // A run had too many steps or threads.
  kLostBranch = 32,         // A run could not be led where it was meant to go, or did not report.
  kLibraryCalls = 64,       // A thread has called a function of a system library that is not seen.
  kUnhookedCalls = 128,     // A thread has run a function that is not known to have all its hooks.
  kRaces = 256,             // With a data race, one step may be many, and may take any order.
  kDiscardedFailure = 512,  // A failure was suppressed, or may have been false.
  kWeakenedModel = 1024,    // A weak choice was left out that C++ may allow.
};

/// Uncovered bits.
using GapSet = std::uint16_t;

/// Every exhaustive search has these gaps, so only a proof of the whole test has to mind them.
inline constexpr GapSet kGapsOfEverySearch =
    kInputs | kLibraryCalls | kUnhookedCalls | kRaces | kWeakenedModel;

}  // namespace stressmin
