#include "ddmin/reducer.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "ddmin/budget.hpp"
#include "ddmin/passes/passes.hpp"
#include "tests/model/executor.hpp"
#include "tests/model/subject.hpp"
#include "trace/event_identity.hpp"

namespace stressmin::model {
namespace {

TEST(Oracle, KeepsEveryCallThatAFixedTotalCountsOn) {
  Subject subject(with_fixed_total(counter(3, 2, kRacyIncrement), 6));
  EXPECT_EQ(subject.after(remove_calls).calls, 6U);
  EXPECT_EQ(subject.after(remove_threads).threads, 3U);
  EXPECT_TRUE(subject.reducer.met_wrong_tests());
}

TEST(Oracle, KnowsHowTheOriginalBehavesUnderOtherSchedules) {
  const Subject racy(counter(2, 2, kRacyIncrement));
  EXPECT_TRUE(racy.reducer.oracle().schedule_dependent());
  EXPECT_TRUE(racy.reducer.oracle().passes_serially());

  const Subject wrong(with_fixed_total(counter(2, 2, kLockedIncrement), 5));
  EXPECT_FALSE(wrong.reducer.oracle().schedule_dependent());

  // The test passes only if the second thread's store comes last.
  const Subject ordered(with_fixed_total(
      {{{{{EventKind::atomic_store, kX, 1, 1}}}, {{{EventKind::atomic_store, kX, 2, 2}}}}}, 2));
  EXPECT_TRUE(ordered.reducer.oracle().schedule_dependent());
  EXPECT_FALSE(ordered.reducer.oracle().passes_serially());
}

TEST(Minimize, ReachesTheMinimumFromAnyFailingRunWithAnyNumberOfWorkers) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    ModelExecutor narrow(counter(4, 5, kRacyIncrement));
    ModelExecutor wide(counter(4, 5, kRacyIncrement), 8);
    const Trace trace = narrow.failing_trace(seed);
    const stressmin::Run reduced = reduce(narrow.testbed(), trace, {}).trace.run;
    EXPECT_EQ(size_of(reduced), (RunSize{2, 2, 1, 16}));
    EXPECT_EQ(fingerprint_of(reduce(wide.testbed(), trace, {}).trace.run), fingerprint_of(reduced));
  }
}

TEST(Minimize, HasNoMorePreemptionsThanItsInputWhereverItIsStopped) {
  ModelExecutor executor(counter(4, 5, kRacyIncrement));
  const Trace trace = executor.failing_trace();
  for (std::uint64_t candidates = 1; candidates <= 32; candidates *= 2) {
    const Trace reduced = reduce(executor.testbed(), trace, {.candidates = candidates}).trace;
    EXPECT_LE(reduced.run.totals.preemptions, trace.run.totals.preemptions);
    EXPECT_EQ(reduced.reduction->holds.size(), reduced.run.totals.preemptions);
  }
}

TEST(Minimize, GivesTheHoldWithItsPlaceAndArrival) {
  ModelExecutor executor(counter(4, 5, kRacyIncrement));
  const std::vector<ReducedHold> holds =
      reduce(executor.testbed(), executor.failing_trace(), {}).trace.reduction->holds;
  ASSERT_EQ(holds.size(), 1U);
  EXPECT_EQ(holds.front().place, StackHash{12});
  EXPECT_EQ(holds.front().arrival, 1U);
}

TEST(Minimize, LetsARunGrowOnlyForALargeGain) {
  const Complexity best{.preemptions = 100, .events = 1'000'000};
  EXPECT_LT(budget::longest_run(best, 99), 5 * best.events);
  EXPECT_GT(budget::longest_run(best, 1), 100 * best.events);
}

TEST(Minimize, KeepsADeadlockOfTwoLocks) {
  const auto nested = [](Object outer, Object inner, std::uint32_t line) {
    return Body{{EventKind::lock, outer, line},
                {EventKind::lock, inner, line + 1},
                {EventKind::unlock, inner, line + 2},
                {EventKind::unlock, outer, line + 3}};
  };
  const Body forward = nested(kMutex, kOtherMutex, 30);
  const Body backward = nested(kOtherMutex, kMutex, 40);
  ModelExecutor executor({{{forward, forward}, {kLockedIncrement}, {backward, backward}}});
  const stressmin::Run reduced = reduce(executor.testbed(), executor.failing_trace(), {}).trace.run;
  EXPECT_EQ(wait_cycle(*reduced.failure).size(), 2U);
  EXPECT_EQ(size_of(reduced).threads, 2U);
  EXPECT_EQ(size_of(reduced).calls, 2U);
}

TEST(Minimize, SaysSoIfNoSchedulePasses) {
  ModelExecutor executor(with_fixed_total(counter(2, 2, kLockedIncrement), 5));
  const Reduced result = reduce(executor.testbed(), executor.failing_trace(), {});
  EXPECT_FALSE(result.trace.reduction->schedule_dependent);
  EXPECT_FALSE(result.trace.reduction->cause);
  EXPECT_TRUE(std::ranges::any_of(result.notes, [](const ReductionNote& each) {
    return std::holds_alternative<note::NoPassingSchedule>(each);
  }));
}

}  // namespace
}  // namespace stressmin::model
