#include <gtest/gtest.h>

#include "ddmin/reduce.hpp"
#include "explain/cause/repair.hpp"
#include "explain/explain.hpp"
#include "tests/model/executor.hpp"

namespace stressmin::model {
namespace {

using StepLines = std::vector<std::uint32_t>;

StepLines lines_of(const CriticalOrdering& ordering) {
  StepLines lines;
  for (const CriticalStep& step : ordering.steps)
    lines.push_back(step.call_stack.source.at(0).line);
  return lines;
}

/// A minimized trace of the test, and the means to search it further.
struct Explained {
  explicit Explained(model::Test test) : executor(std::move(test)) {
    Reduced reduced = reduce(executor.testbed(), executor.failing_trace(), {});
    explain(executor.testbed(), reduced, 1);
    trace = std::move(reduced.trace);
  }

  [[nodiscard]] const Cause& cause() const { return trace.reduction.value().cause.value(); }

  bool fails_without(const CriticalOrdering& ordering) {
    KnownRuns known;
    known.emplace_back(trace.run);
    known.emplace_back(cause().passing);
    Batch batch{.goal = Batch::Goal::failure, .count = 500};
    batch.plan.scenario = trace.scenario;
    batch.plan.schedule.constraints = repair_for({.ordering = ordering}, known).value().constraints;
    return executor.run_batch(batch).reached.has_value();
  }

  ModelExecutor executor;
  Trace trace;
};

TEST(Cause, OfALostUpdateIsTheWriteInItsAtomicRegion) {
  Explained subject(counter(3, 4, kRacyIncrement));
  ASSERT_EQ(subject.cause().orderings.size(), 1U);
  const CriticalOrdering& ordering = subject.cause().orderings.front();
  EXPECT_EQ(ordering.pattern, BugPattern::lost_update);
  EXPECT_EQ(lines_of(ordering), StepLines({11, 12, 12}));
  EXPECT_EQ(subject.cause().check, Cause::Check::failure_is_gone);
  EXPECT_FALSE(subject.fails_without(ordering));
}

TEST(Cause, IsCheckedAgainstAControlThatChanceDoesNotExplain) {
  const Explained subject(counter(2, 1, kRacyIncrement));
  const Comparison& comparison = subject.cause().comparison;
  EXPECT_GE(comparison.runs, comparison.control_runs);
  EXPECT_LT(chance_of(comparison), 0.001);
  EXPECT_FALSE(subject.cause().passing.events.empty());
}

TEST(Cause, ChanceIsThatOfFishersExactTest) {
  EXPECT_EQ(chance_of({.runs = 400, .control_runs = 400}), 1);
  EXPECT_DOUBLE_EQ(chance_of({.runs = 6, .control_runs = 6, .control_failures = 6}), 1.0 / 924);
  EXPECT_DOUBLE_EQ(chance_of({.runs = 30, .control_runs = 10, .control_failures = 1}), 0.25);
}

TEST(Cause, IsNotAHarmlessConflictBeforeTheAtomicRegion) {
  const Body body = {{EventKind::atomic_update, kY, 8},
                     {EventKind::atomic_update, kY, 9},
                     {EventKind::read, kX, 11},
                     {EventKind::write, kX, 12}};
  Explained subject(counter(2, 1, body));
  CriticalOrdering ordering = subject.cause().orderings.front();
  EXPECT_EQ(lines_of(ordering), StepLines({11, 12, 12}));

  const std::uint32_t read = ordering.steps.front().event;
  ordering.steps.front() = step_at(subject.trace.run, read - 2);
  ordering.steps.back() = step_at(subject.trace.run, read - 1);
  ASSERT_EQ(lines_of(ordering), StepLines({8, 12, 9}));
  EXPECT_TRUE(subject.fails_without(ordering));
}

TEST(Cause, OfCrossedLocksIsTheirCycle) {
  const auto cross = [](Object outer, Object inner, std::uint32_t line) {
    return Body{{EventKind::lock, outer, line},
                {EventKind::lock, inner, line + 1},
                {EventKind::unlock, inner, line + 2},
                {EventKind::unlock, outer, line + 3}};
  };
  Explained subject({{{cross(kMutex, kOtherMutex, 10)}, {cross(kOtherMutex, kMutex, 20)}}});
  const CriticalOrdering& ordering = subject.cause().orderings.front();
  EXPECT_EQ(ordering.pattern, BugPattern::lock_order_cycle);
  EXPECT_EQ(ordering.steps.size(), 4U);
  EXPECT_FALSE(subject.fails_without(ordering));
}

TEST(Cause, WithoutAnAtomicRegionIsAnOrder) {
  model::Test test{
      {{{{EventKind::atomic_store, kX, 1, 1}}}, {{{EventKind::atomic_store, kX, 2, 2}}}}};
  test.check = [](FinalState& state) { return state.calls < 2 || state.memory[kX] == 2; };
  Explained subject(std::move(test));
  EXPECT_EQ(lines_of(subject.cause().orderings.front()), StepLines({2, 1}));
  EXPECT_FALSE(subject.fails_without(subject.cause().orderings.front()));
}

}  // namespace
}  // namespace stressmin::model
