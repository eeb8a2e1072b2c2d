#pragma once

#include <array>
#include <cstdint>

#include "trace/limits.hpp"
#include "trace/pacing.hpp"

// The numbers that steer the default search. Those of the fuzzer were chosen on the deep, hard and
// weak bugs of bench/ and on faults that were planted in the tuning projects.
// docs/benchmarks.md has the figures.

namespace stressmin {

namespace fuzzing {

/// One run in so many is made from the corpus, once the first runs have filled that. Between a
/// quarter and five eighths of the runs made no difference that could be measured.
inline constexpr std::uint32_t kRunsPerMutation = 3;
inline constexpr std::uint64_t kRunsBeforeMutations = 32;
/// Of the other runs, one in so many is a sampler's alone.
inline constexpr std::uint32_t kRunsPerSample = 5;
/// `pos` and `urw` pass over all threads at each choice, so with more they get ever fewer runs.
inline constexpr std::uint32_t kFewThreads = 32;

/// Once a search has so many times the runs that it had at its last new behaviour, only one in so
/// many is watched.
inline constexpr std::uint64_t kPatience = 8;

/// Half of the new lists have so many holds. Lists of 4 and of 32 did about as well.
inline constexpr std::uint32_t kHoldsOfAList = 16;
inline constexpr std::size_t kLargestCorpus = 4096;
/// A new place counts so many times as much as a new pair, and that as a new context.
inline constexpr double kWeightOfAKind = 3;
inline constexpr double kWeightOfASuspicion = 2;

/// Of two ways to make a hold or a run, the one that suits fewer bugs is taken once in so many.
/// Undisturbed turns, for one, found two of the deep bugs twice as often, and another half as
/// often.
inline constexpr std::uint32_t kOddsOfTheUnusual = 4;
inline constexpr std::uint32_t kRanks = 4;
/// These are in choices, or in steps where a hold is put near one. Delays are mostly far below the
/// longest: longer ones took 1.5 times the runs for the deep bugs.
inline constexpr std::uint32_t kShortTurn = 16;
inline constexpr std::uint32_t kNearby = 64;
inline constexpr std::uint32_t kLongestDelay = 255;
inline constexpr std::uint32_t kLongTurn = 1024;

/// Fairness would end a hold sooner than this.
inline constexpr std::uint64_t kStarvationOfAHold = 2 * Pacing::kMediumStarvation;

}  // namespace fuzzing

namespace batching {

inline constexpr std::uint64_t kSmallestBatch = 4;
inline constexpr std::uint64_t kLargestBatch = 4096;
/// A batch has one run for so many of those before it.
inline constexpr std::uint64_t kRunsPerRunOfABatch = 6;

/// About a second of one worker's time, so that progress never stands still for long.
inline constexpr std::uint64_t kStepsPerBatch = 30'000'000;
inline constexpr std::uint64_t kRunsOfALongBatch = 64;
inline constexpr std::uint64_t kCostOfCoverage = 32;

/// An analyzed run takes some three times as long, and a checked one six.
inline constexpr std::uint64_t kLongestAnalysisPeriod = 128;
inline constexpr std::uint64_t kAnalyzedRunsPerCheck = 4;

/// A long run teaches as much as many short ones: it counts once for this many steps.
inline constexpr std::uint64_t kStepsWorthARun = 10'000;

/// The period grows by at most one for this many steps, and by one for each run at most.
inline constexpr std::uint64_t kStepsPerPeriod = 50'000;
inline constexpr std::uint64_t kRunsPerPeriod = 64;

/// One run in so many has weak memory: a third took 1.5 times the runs for the weak bugs. After the
/// first runs, it is fewer while none has had a weak choice open.
inline constexpr std::uint32_t kRunsPerWeakRun = 2;
inline constexpr std::uint32_t kRunsPerWeakTrial = 16;
inline constexpr std::uint64_t kFirstRuns = 64;

}  // namespace batching

namespace cutting {

/// Until a run has ended, so many are cut before one is tried whole.
inline constexpr std::uint64_t kFirstCutRuns = 15;
/// No cut is longer than a whole run over this, and a short run is not cut.
inline constexpr std::uint64_t kCutsOfAWholeRun = 4;
/// Cuts down to 4,096 steps saved 6% of the steps, and took 13% more runs.
inline constexpr std::uint64_t kShortestCut = kShortRun / kCutsOfAWholeRun;
/// This is for a test that may have no end.
inline constexpr std::uint64_t kShortestCutOfAll = 256;
/// Whole runs get so many times the steps of the cut ones.
inline constexpr std::uint64_t kShareOfWholeRuns = 2;

/// How much slower the clock is in slow runs, in turn. With the last, ten seconds are some tens of
/// millions of steps.
inline constexpr auto kSlowdowns = std::to_array<std::uint64_t>({16, 512, 16, 16, 64, 16, 16, 64});

inline constexpr auto kStarvationLimits =
    std::to_array<std::uint64_t>({Pacing::kShortStarvation, Pacing::kMediumStarvation});
inline constexpr std::uint32_t kRunsPerLongStarvation = 16;

/// Libraries spin for a while before they sleep, and real bugs sit behind that.
inline constexpr auto kSpinLimits = std::to_array<std::uint64_t>({0, 0, 256, 4096});

}  // namespace cutting

namespace proving {

/// Sampling finds shallow bugs sooner, so it has the first runs to itself.
inline constexpr std::uint64_t kFirstSampledRuns = 64;
inline constexpr std::uint64_t kRunsPerRunOfTheProof = 4;

inline constexpr std::uint32_t kThreadsOfASmallTest = 8;

/// A tree that has grown this wide would take far more than the runs that a proof may have.
inline constexpr std::uint64_t kMostOpenRuns = 2000;
inline constexpr std::uint64_t kMostRunsOfAProof = 20'000;

}  // namespace proving

}  // namespace stressmin
