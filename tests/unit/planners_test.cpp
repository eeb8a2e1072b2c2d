#include <gtest/gtest.h>

#include <set>

#include "search/planners/frontier.hpp"
#include "search/search.hpp"
#include "tests/model/executor.hpp"
#include "trace/event_identity.hpp"

namespace stressmin::model {
namespace {

struct Found {
  Summary summary;
  std::vector<ConfirmedFailure> failures;
};

Found search_model(const model::Test& test, const PlannerSettings& settings, std::uint64_t runs) {
  ModelExecutor executor(test);
  Found found;
  found.summary =
      search(executor.testbed(),
             {.settings = settings,
              .runs = runs,
              .on_finding = [&](ConfirmedFailure one) { found.failures.push_back(std::move(one)); },
              .on_warning = [](const SearchWarning& /*warning*/) { ADD_FAILURE(); }});
  return found;
}

TEST(Planners, EachFindsALostUpdateAndFindsItAgainWithItsSeed) {
  for (const NamedStrategy& strategy : all_strategies()) {
    const Found first = search_model(counter(2, 2, kRacyIncrement), {strategy.name}, 500);
    const Found again = search_model(counter(2, 2, kRacyIncrement), {strategy.name}, 500);
    ASSERT_EQ(first.failures.size(), 1U) << strategy.name;
    ASSERT_EQ(again.failures.size(), 1U) << strategy.name;
    EXPECT_EQ(first.summary.runs, again.summary.runs) << strategy.name;
    EXPECT_EQ(fingerprint_of(first.failures.front().run),
              fingerprint_of(again.failures.front().run));
  }
}

TEST(Planners, NoneFindsAFaultInALockedCounter) {
  for (const NamedStrategy& strategy : all_strategies()) {
    const Found found = search_model(counter(2, 2, kLockedIncrement), {strategy.name}, 100);
    EXPECT_TRUE(found.failures.empty()) << strategy.name;
    EXPECT_TRUE(found.summary.detector_reports.empty()) << strategy.name;
    // Two threads can take a lock twice each in six orders.
    EXPECT_EQ(found.summary.runs, strategy.name == "dpor" ? 6U : 100U) << strategy.name;
  }
}

TEST(Planners, AnExhaustiveSearchMeetsEveryResult) {
  model::Test test = counter(2, 2, kRacyIncrement);
  std::set<std::uint64_t> results;
  test.check = [&](FinalState& state) { return *results.insert(state.memory[kX]).first != 0; };
  const Found found = search_model(test, {.strategy = "dfs", .preemptions = 2}, UINT64_MAX);
  EXPECT_EQ(results, (std::set<std::uint64_t>{2, 3, 4}));
  ASSERT_TRUE(found.summary.exhaustion);
  EXPECT_TRUE(found.summary.exhaustion->is_finished);
  EXPECT_EQ(found.summary.exhaustion->preemptions, 2U);
}

TEST(Planners, AnExhaustiveSearchKeepsToItsBound) {
  const model::Test test = counter(2, 1, kRacyIncrement);
  EXPECT_TRUE(search_model(test, {.strategy = "dfs", .preemptions = 0}, 1000).failures.empty());
  EXPECT_EQ(search_model(test, {.strategy = "dfs", .preemptions = 1}, 1000).failures.size(), 1U);
}

TEST(Frontier, GivesEachOptionOnceAndChargesItsPrice) {
  Frontier frontier;
  const auto root = std::make_shared<const Path>();
  frontier.add(root, {3, 2, Price::preemption});
  frontier.add(root, {5, 1, Price::pick});
  std::vector<std::array<std::uint32_t, 4>> taken;
  while (!frontier.empty()) {
    const Path path = frontier.take_newest();
    ASSERT_EQ(path.decisions.size(), 1U);
    taken.push_back({path.decisions.front().choice, path.decisions.front().option, path.preemptions,
                     path.changed_values});
  }
  EXPECT_EQ(taken, (decltype(taken){{5, 1, 0, 1}, {3, 2, 1, 0}, {3, 1, 1, 0}}));
}

}  // namespace
}  // namespace stressmin::model
