#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "search/lengths.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

TEST(RunWithGaps, NumbersItsKeptEventsByTheWholeRun) {
  const stressmin::Run run{.events = std::vector<Event>(5),
                           .gaps = {{0, 10}, {2, 100}, {5, 7}},
                           .totals = {.events = 122}};
  const std::vector<std::uint64_t> numbers = {10, 11, 112, 113, 114};
  for (std::uint32_t event = 0; event < numbers.size(); ++event) {
    EXPECT_EQ(number_of(run, event), numbers[event]);
    EXPECT_EQ(event_numbered(run, numbers[event]), event);
  }
  for (const std::uint64_t missing : {0, 9, 12, 111, 115, 122})
    EXPECT_EQ(event_numbered(run, missing), kNone);
  std::vector<std::uint64_t> kept;
  for (const KeptEvents::Span span : events_kept_in(run).spans) {
    for (std::uint64_t number = span.begin; number < span.end; ++number) kept.push_back(number);
  }
  EXPECT_EQ(kept, numbers);
}

TEST(KeptEventsOfALongRun, HoldItsEndsAndItsInterruptions) {
  const Interruption interruption{5'000'000, 7'000'000};
  const KeptEvents kept = events_to_keep(9'000'000, {&interruption, 1});
  const auto holds = [&](std::uint64_t number) {
    return std::ranges::any_of(kept.spans, [&](KeptEvents::Span span) {
      return number >= span.begin && number < span.end;
    });
  };
  for (const std::uint64_t number : {0, 4'999'999, 5'000'000, 7'000'000, 8'999'999})
    EXPECT_TRUE(holds(number));
  EXPECT_FALSE(holds(6'000'000));
}

/// A search of a test whose whole runs have so many steps. Returns the specs.
std::vector<RunSpec> plan_runs(std::uint64_t steps, std::uint64_t count, bool is_hurried = false) {
  RunLengths lengths;
  std::vector<RunSpec> specs;
  for (std::uint64_t number = 0; number < count; ++number) {
    RunSpec& spec = specs.emplace_back(RunSpec{.seed = number});
    lengths.assign(spec, 0, number + 1 == count);
    BatchResult result{.runs = 1, .steps = std::min(steps, spec.cut)};
    if (steps > std::min(kShortRun, spec.cut))
      result.feedback.push_back({feedback::LongRun{result.steps, steps > spec.cut}, number});
    if (is_hurried) result.feedback.push_back({feedback::Hurried(), number});
    lengths.learn({&spec, 1}, number, result);
  }
  return specs;
}

TEST(RunLengths, DoubleWithEqualStepsForEachAndLeaveTwoThirdsToWholeRuns) {
  constexpr std::uint64_t kSteps = 64 * kShortRun;
  std::map<std::uint64_t, double> steps_by_cut;
  double all = 0;
  for (const RunSpec& spec : plan_runs(kSteps, 10'000)) {
    steps_by_cut[spec.cut] += static_cast<double>(std::min(spec.cut, kSteps));
    all += static_cast<double>(std::min(spec.cut, kSteps));
  }
  EXPECT_NEAR(steps_by_cut[kUnlimited] / all, 2.0 / 3, 0.01);
  for (std::uint64_t cut = kShortRun / 4; 2 * cut < kSteps / 4; cut *= 2)
    EXPECT_NEAR(steps_by_cut[2 * cut] / steps_by_cut[cut], 1, 0.05) << cut;
}

TEST(RunLengths, CutNoShortTestAndEndAFewRunsOfALongOneWhole) {
  EXPECT_EQ(std::ranges::count(plan_runs(1000, 100), kUnlimited, &RunSpec::cut), 99);
  EXPECT_EQ(plan_runs(100 * kShortRun, 3).back().cut, kUnlimited);
}

TEST(RunLengths, SlowTheClockInSomeRunsOnlyIfItHurries) {
  const auto slowest = [](const std::vector<RunSpec>& specs) {
    return std::ranges::max(specs, {}, &RunSpec::pace).pace;
  };
  EXPECT_EQ(slowest(plan_runs(100'000, 200)), Pacing::kQuickPace);
  const std::vector<RunSpec> timed = plan_runs(100'000, 200, true);
  EXPECT_GE(slowest(timed), 512 * Pacing::kQuickPace);
  EXPECT_GT(std::ranges::count(timed, Pacing::kQuickPace, &RunSpec::pace), 180);
}

stressmin::Run exit_through(std::uint32_t caller_line, const std::string& output) {
  return {.modules = {{}},
          .call_stacks = {{.source = {{"require", "t.c", 5}, {"main", "t.c", caller_line}}}},
          .failure = Failure{.kind = FailureKind::exit,
                             .variety = "status 1",
                             .location = "t.c:5",
                             .call_stack = 0},
          .output = output};
}

TEST(FailuresThroughOneHelper, AreAlikeOnlyFromTheSameCaller) {
  EXPECT_TRUE(fails_alike(exit_through(20, ""), exit_through(20, "")));
  EXPECT_FALSE(fails_alike(exit_through(20, ""), exit_through(21, "")));
  EXPECT_TRUE(fails_alike_after_rebuild(exit_through(20, ""), exit_through(21, "")));
}

TEST(BareExits, AreAlikeOnlyIfTheyPrintTheSameButForNumbers) {
  const stressmin::Run original = exit_through(20, "thread 3 is done\nlost 17 items\n");
  EXPECT_TRUE(fails_alike(original, exit_through(20, "lost 1 items\n")));
  EXPECT_FALSE(fails_alike(original, exit_through(20, "thread 1 is done\n")));
  EXPECT_FALSE(fails_alike(original, exit_through(20, "not started\nlost 1 items\n")));
  EXPECT_FALSE(
      fails_alike(exit_through(20, "failed at t.c:20\n"), exit_through(20, "failed at t.c:21\n")));
}

}  // namespace
}  // namespace stressmin
