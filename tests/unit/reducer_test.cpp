#include "ddmin/reducer.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "ddmin/passes/passes.hpp"
#include "tests/model/executor.hpp"
#include "trace/event_identity.hpp"

namespace stressmin::model {
namespace {

/// A reducer of a failing run of the test.
struct Subject {
  explicit Subject(model::Test test, std::uint64_t seed = 1)
      : executor(std::move(test)),
        trace(executor.failing_trace(seed)),
        reducer(executor.testbed(), {trace.scenario, trace.run}, trace.limits, options) {}

  /// Runs the pass until it gets no further.
  const Complexity& after(void (*pass)(Reducer&)) {
    for (Complexity before; before != reducer.complexity(); pass(reducer))
      before = reducer.complexity();
    return reducer.complexity();
  }

  ModelExecutor executor;
  Trace trace;
  ReduceOptions options;
  Reducer reducer;
};

model::Test with_fixed_total(model::Test test, std::uint64_t total) {
  test.check = [total](FinalState& state) { return state.memory[kX] == total; };
  return test;
}

TEST(Passes, ThreadsGoUntilTwoAreLeft) {
  Subject subject(counter(6, 2, kRacyIncrement));
  EXPECT_EQ(subject.after(remove_threads).threads, 2U);
}

TEST(Passes, CallsGoUntilTwoAreLeft) {
  Subject subject(counter(2, 12, kRacyIncrement));
  EXPECT_EQ(subject.after(remove_calls).calls, 2U);
}

TEST(Passes, PreemptionsGoUntilOneIsLeft) {
  Subject subject(counter(3, 8, kRacyIncrement));
  ASSERT_GT(subject.reducer.complexity().preemptions, 1U);
  EXPECT_EQ(subject.after(remove_preemptions).preemptions, 1U);
  EXPECT_EQ(subject.reducer.complexity().calls, 24U);
}

TEST(Passes, AHoldIsBuiltWithOnePreemption) {
  Subject subject(counter(3, 8, kRacyIncrement));
  EXPECT_EQ(subject.after(build_holds).preemptions, 1U);
}

TEST(Passes, CallsThatCannotGoMoveToThePrefixOrToAnotherThread) {
  Subject moved(with_fixed_total(counter(2, 3, kRacyIncrement), 6));
  EXPECT_EQ(moved.after(move_calls_to_prefix).concurrent_calls, 2U);
  EXPECT_EQ(moved.reducer.complexity().calls, 6U);

  Subject merged(with_fixed_total(counter(4, 1, kRacyIncrement), 4));
  EXPECT_EQ(merged.after(merge_threads).threads, 2U);
  EXPECT_EQ(merged.reducer.complexity().calls, 4U);
}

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
