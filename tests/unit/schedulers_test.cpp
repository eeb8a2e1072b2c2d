#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "ddmin/edits.hpp"
#include "tests/model/executor.hpp"
#include "trace/event_identity.hpp"

namespace stressmin::model {
namespace {

constexpr std::uint64_t kSeeds = 50;

Outcome run_with(ModelExecutor& executor, Strategy strategy, std::uint64_t seed = 0) {
  return executor.run(
      {.schedule = {.strategy = std::move(strategy), .seed = seed, .variant = seed}});
}

class EverySampler : public ::testing::TestWithParam<Sampler> {
 protected:
  Outcome draw(std::uint64_t seed) {
    return run_with(executor_, strategy::Sampled{GetParam()}, seed);
  }

  ModelExecutor executor_{counter(3, 3, kLockedIncrement)};
};

TEST_P(EverySampler, GivesOneRunForOneSeedAndOthersForOthers) {
  std::set<std::uint64_t> fingerprints;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Outcome outcome = draw(seed);
    EXPECT_EQ(outcome.ending, Ending::passed);
    EXPECT_EQ(outcome.run.events, draw(seed).run.events);
    fingerprints.insert(fingerprint_of(outcome.run));
  }
  EXPECT_GE(fingerprints.size(), 6U);  // That is the number of serial orders of the threads.
}

TEST_P(EverySampler, IsRepeatedByItsChoicesAndByItsGuide) {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const stressmin::Run drawn = draw(seed).run;
    EXPECT_EQ(run_with(executor_, strategy::Exact{drawn.choices}).run.events, drawn.events);
    EXPECT_EQ(run_with(executor_, strategy::Guided{guide_of(drawn)}).run.events, drawn.events);
  }
}

INSTANTIATE_TEST_SUITE_P(Schedulers, EverySampler,
                         ::testing::Values(Sampler::random, Sampler::pct, Sampler::pos,
                                           Sampler::urw, Sampler::noise));

TEST(Schedulers, TheDefaultScheduleMakesNoChoiceAndNoPreemption) {
  ModelExecutor executor(counter(3, 3, kRacyIncrement));
  const Outcome outcome = run_with(executor, strategy::Exact());
  EXPECT_EQ(outcome.ending, Ending::passed);
  EXPECT_TRUE(outcome.run.choices.empty());
  EXPECT_EQ(outcome.run.totals.preemptions, 0U);
}

TEST(Schedulers, ASerialRunNeverOverlapsTwoCalls) {
  ModelExecutor executor(counter(3, 3, kRacyIncrement));
  std::set<std::uint64_t> orders;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Outcome outcome = run_with(executor, strategy::Serial(), seed);
    EXPECT_FALSE(outcome.calls_overlapped);
    EXPECT_EQ(outcome.ending, Ending::passed);
    orders.insert(fingerprint_of(outcome.run));
  }
  EXPECT_GT(orders.size(), kSeeds / 4);
}

TEST(Schedulers, ASparseRunKeepsToItsBoundAndReachesIt) {
  ModelExecutor executor(counter(3, 3, kLockedIncrement));
  const strategy::Sparse sparse = sparse_strategy(run_with(executor, strategy::Exact()).run, 2);
  std::uint64_t most = 0;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed)
    most = std::max(most, run_with(executor, sparse, seed).run.totals.preemptions);
  EXPECT_EQ(most, 2U);
}

TEST(Schedulers, APlainHoldStopsTheFirstThreadToArrive) {
  ModelExecutor executor(counter(2, 3, kRacyIncrement));
  const Outcome outcome =
      run_with(executor, strategy::Hold{.points = {{LocationId{4 * 12}, 8}}, .count = 1});
  EXPECT_EQ(outcome.ending, Ending::failed);
  ASSERT_EQ(outcome.run.choices.size(), 1U);
  EXPECT_EQ(outcome.run.choices.front().stack_hash, StackHash{12});
  EXPECT_EQ(outcome.run.choices.front().position, 3U);  // It has started, called and read.
}

TEST(Schedulers, ScatteredHoldsKeepToTheirNumber) {
  ModelExecutor executor(counter(3, 30, kRacyIncrement));
  std::uint64_t most = 0;
  for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
    const strategy::Scattered scattered{.points = {{LocationId{4 * 12}, 90}}, .count = 8};
    const stressmin::Run run = run_with(executor, scattered, seed).run;
    const auto holds = std::ranges::count(run.choices, StackHash{12}, &Choice::stack_hash);
    most = std::max(most, static_cast<std::uint64_t>(holds));
  }
  EXPECT_EQ(most, 8U);
}

TEST(Schedulers, RepeatTheirLeadBeforeTheyDraw) {
  ModelExecutor executor(counter(3, 6, kLockedIncrement));
  const stressmin::Run earlier = run_with(executor, strategy::Sampled(), 1).run;
  const std::uint64_t steps = earlier.events.size() / 2;
  std::set<std::uint64_t> fingerprints;
  for (std::uint64_t seed = 2; seed < 10; ++seed) {
    const stressmin::Run run = executor
                                   .run({.schedule = {.strategy = strategy::Sampled(),
                                                      .seed = seed,
                                                      .lead = {earlier.choices, steps}}})
                                   .run;
    EXPECT_TRUE(std::ranges::equal(std::span(run.events).first(steps),
                                   std::span(earlier.events).first(steps), {}, &Event::thread,
                                   &Event::thread));
    fingerprints.insert(fingerprint_of(run));
  }
  EXPECT_GT(fingerprints.size(), 1U);
}

TEST(Schedulers, AGuideStillLeadsATestThatHasLostAThread) {
  ModelExecutor executor(counter(3, 1, kLockedIncrement));
  const ThreadKey removed = child_of(ThreadKey::main, 0);
  const auto lockers_of = [&](const stressmin::Run& run) {
    std::vector<ThreadKey> lockers;
    for (const Event& event : run.events) {
      const ThreadKey key = run.threads[event.thread].key;
      if (event.kind == EventKind::lock && key != removed) lockers.push_back(key);
    }
    return lockers;
  };
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const stressmin::Run whole = run_with(executor, strategy::Sampled(), seed).run;
    const Candidate smaller = apply({.failing = whole}, {.threads = {removed}});
    const Plan plan{smaller.scenario, {strategy::Guided{smaller.guide}}};
    EXPECT_EQ(lockers_of(executor.run(plan).run), lockers_of(whole)) << seed;
  }
}

}  // namespace
}  // namespace stressmin::model
