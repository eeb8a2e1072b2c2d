// The engine's step, in real processes: leaves, waiting loops and the default schedule.

#include <map>

#include "harness/driver/process_executor.hpp"
#include "harness/driver/program.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

constexpr std::array kAllSamplers = {Sampler::random, Sampler::pct, Sampler::pos, Sampler::urw,
                                     Sampler::noise};

/// Draws a sampler, a pacing, a filter that has nothing to do with the program, and holds at the
/// places of `model`.
Plan draw_plan(std::uint64_t seed, const stressmin::Run& model) {
  Random random(seed);
  Plan plan{{.seed = seed, .parameters = {{"seed", static_cast<int>(seed / 4)}}},
            {strategy::Sampled{random.any_of(kAllSamplers)}, seed}};
  if (random.one_in(5)) plan.schedule.strategy = strategy::Exact();
  plan.scenario.pacing.starvation_limit = Pacing::kShortStarvation << random.below(3);
  plan.scenario.pacing.spin_limit =
      random.any_of(std::to_array<std::uint64_t>({0, 256, Pacing::kEndlessStarvation}));
  plan.scenario.memory = random.one_in(4) ? MemoryModel::cpp : MemoryModel::sc;
  plan.schedule.filters_accesses = random.one_in(2);
  plan.schedule.hints.choices = random.below(2000);
  LocalAccessFilter& filter = plan.schedule.hints.coarse_filter;
  filter.set(LocationId::none, false);
  for (std::uint64_t& word : filter.words) word = random.bits();
  const auto draw_place = [&] { return location_of(random.any_of(model.call_stacks)); };
  for (std::uint32_t left = model.call_stacks.empty() ? 0 : random.below(3); left > 0; --left) {
    plan.schedule.holds.push_back(
        {{.at = draw_place(), .arrivals_to_skip = random.below(100), .times = 1 + random.below(9)},
         {.until = draw_place(), .delay = random.below(9), .turn = random.below(99)}});
  }
  return plan;
}

void expect_the_same(const Outcome& outcome, const Outcome& recorded) {
  EXPECT_EQ(outcome.ending, recorded.ending);
  // A run that has all of its events has no need of a digest.
  Totals totals = outcome.run.totals;
  totals.digest = 0;
  EXPECT_TRUE(totals == recorded.run.totals);
  EXPECT_EQ(outcome.length, recorded.length);
  EXPECT_EQ(outcome.elapsed, recorded.elapsed);
  EXPECT_TRUE(outcome.waits == recorded.waits);
}

/// Returns how often the runs have had each ending.
std::map<Ending, int> expect_all_ways_agree(ProcessExecutor& executor, std::uint64_t plans) {
  std::map<Ending, int> endings;
  stressmin::Run model;
  for (std::uint64_t seed = 0; seed < plans; ++seed) {
    SCOPED_TRACE(seed);
    Batch batch{.plan = draw_plan(seed, model), .goal = Batch::Goal::trouble, .seed = seed};
    batch.select(0);
    const Outcome recorded = executor.run(batch.plan);
    const BatchResult searched = executor.run_batch(batch);
    EXPECT_EQ(searched.reached ? searched.steps_of_reached : searched.steps, recorded.steps);

    // A run that keeps no events takes most steps as leaves, and one that is analyzed takes none.
    Plan plan = batch.plan;
    plan.kept = {.spans = {}};
    const Outcome fast = executor.run(plan);
    expect_the_same(fast, recorded);
    EXPECT_TRUE(fast.run.choices == recorded.run.choices);
    EXPECT_NE(fast.run.totals.digest, 0U);
    const Plan replay{
        .scenario = plan.scenario, .schedule = exact_schedule(recorded.run), .kept = plan.kept};
    plan.analysis_level = AnalysisLevel::learn;
    for (const Outcome& outcome : {executor.run(plan), executor.run(replay)}) {
      expect_the_same(outcome, recorded);
      EXPECT_EQ(outcome.run.totals.digest, fast.run.totals.digest);
    }
    ++endings[recorded.ending];
    model = recorded.run;
  }
  return endings;
}

class Steps : public ::testing::Test {
 protected:
  ProcessExecutor executor_{find_program(build_path("tests/random_waits"), {}), 1};
};

TEST_F(Steps, AreTheSameWhetherARunIsFastAnalyzedRecordedOrReplayed) {
  executor_.select_test("mixed");
  const int plans = 120 * last_seed();
  EXPECT_EQ(expect_all_ways_agree(executor_, plans)[Ending::passed], plans);
}

TEST_F(Steps, MeetFreedMemoryAndDeadFramesAtOnceAsLeaves) {
  executor_.select_test("dangling");
  EXPECT_GE(expect_all_ways_agree(executor_, 40)[Ending::failed], 20);
}

TEST(LongPlainLoops, AreTheSameWhetherARunIsFastAnalyzedRecordedOrReplayed) {
  for (const char* name : {"random_mix", "producers", "stop_flag"}) {
    ProcessExecutor executor(find_program(build_path("bench/bench_") + name + "_fixed", {"300"}),
                             1);
    EXPECT_EQ(expect_all_ways_agree(executor, 8)[Ending::passed], 8) << name;
  }
}

TEST(RunsFromACheckpoint, EndAsTheyDoFromTheStartAndCostLess) {
  ProcessExecutor executor(find_program(build_path("bench/bench_fixed_total"), {"10000"}), 1);
  const std::uint64_t steps = executor.run_for_outcome({.schedule = {strategy::Exact()}}).steps;
  Batch batch{.plan = {.schedule = {.strategy = strategy::Hold{{{LocationId::none, 4096}}, 1},
                                    .lead = {.steps = steps - steps / 4}}},
              .goal = Batch::Goal::failure,
              .first = 1,
              .count = 200};
  const BatchResult branched = executor.run_batch(batch);
  ASSERT_TRUE(branched.reached);
  ASSERT_GT(branched.runs, 0U);
  EXPECT_LT(branched.work, branched.steps + branched.steps_of_reached);
  std::uint64_t steps_from_the_start = 0;
  for (std::uint64_t run = batch.first; run <= *branched.reached; ++run) {
    batch.select(run);
    const Outcome outcome = executor.run_for_outcome(batch.plan);
    EXPECT_EQ(outcome.ending, run == *branched.reached ? Ending::failed : Ending::passed);
    steps_from_the_start += outcome.steps;
  }
  EXPECT_EQ(steps_from_the_start, branched.steps + branched.steps_of_reached);
}

TEST_F(Steps, OfThreadsThatWaitInALoopAreFewUnderEverySampler) {
  executor_.select_test("counted_polls");
  for (const Sampler sampler : kAllSamplers) {
    Batch batch{.plan = {.schedule = {strategy::Sampled{sampler}}}, .count = 10};
    batch.plan.scenario.pacing = {.starvation_limit = Pacing::kShortStarvation, .spin_limit = 0};
    const BatchResult result = executor_.run_batch(batch);
    EXPECT_EQ(result.runs, 10U);
    EXPECT_LT(result.steps, 10 * 120'000U) << static_cast<int>(sampler);
  }
}

TEST_F(Steps, GiveWayAtAKnownWaitWhoseLapHasSeveralPolls) {
  executor_.select_test("two_polls");
  Plan plan{.schedule = {strategy::Exact()}, .limits = {.events = 1000}};
  plan.scenario.pacing.starvation_limit = Pacing::kEndlessStarvation;
  const Outcome endless = executor_.run(plan);
  ASSERT_EQ(endless.ending, Ending::cut);
  for (const Event& event : endless.run.events) {
    if (event.kind != EventKind::atomic_load) continue;
    const CallStack& stack = endless.run.call_stacks[event.call_stack];
    plan.scenario.pacing.waits.push_back({stack.stack_hash, page_offset_of(location_of(stack))});
  }
  EXPECT_EQ(executor_.run(plan).ending, Ending::passed);
}

TEST_F(Steps, HaveNoPreemptionsUnderTheDefaultSchedule) {
  for (const char* test : {"busy", "counted_polls"}) {
    executor_.select_test(test);
    const Outcome outcome = executor_.run({.schedule = {strategy::Exact()}, .kept = {.spans = {}}});
    EXPECT_EQ(outcome.ending, Ending::passed) << test;
    EXPECT_EQ(outcome.run.totals.preemptions, 0U) << test;
    EXPECT_EQ(outcome.was_overruled, test == std::string("busy"));
  }
}

}  // namespace
}  // namespace stressmin::testing
