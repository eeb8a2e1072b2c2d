#include <gtest/gtest.h>

#include "tests/model/executor.hpp"

namespace stressmin::model {
namespace {

// The racy increment reads at one line and writes at the next.
constexpr LocationId kRead{4 * 11};
constexpr LocationId kWrite{4 * 12};

/// Returns the thread of each write, under the default schedule with these holds.
std::string writers_with(std::vector<Hold> holds) {
  ModelExecutor executor(counter(3, 3, kRacyIncrement));
  const Plan plan{.schedule = {.strategy = strategy::Exact(), .holds = std::move(holds)}};
  const Outcome outcome = executor.run(plan);
  EXPECT_EQ(executor.run({.schedule = exact_schedule(outcome.run)}).run.events, outcome.run.events);
  std::string writers;
  for (const Event& event : outcome.run.events) {
    if (event.kind == EventKind::write) writers += std::to_string(event.thread);
  }
  return writers;
}

TEST(Hold, BeginsAtItsArrivalAndLastsUntilNoOtherThreadCanGoOn) {
  EXPECT_EQ(writers_with({}), "111222333");
  EXPECT_EQ(writers_with({{{.at = kWrite, .arrivals_to_skip = 1}}}), "122233311");
}

TEST(Hold, CountsOnlyTheArrivalsOfItsThread) {
  const ThreadKey second = child_of(ThreadKey::main, 1);
  EXPECT_EQ(writers_with({{{.thread = second, .at = kWrite, .arrivals_to_skip = 2}}}), "111223332");
}

TEST(Hold, EndsWhenAnotherThreadHasPassedThePlace) {
  EXPECT_EQ(
      writers_with({{{.at = kWrite}, {.until = kWrite, .passes = 2, .turn = 99}}}).substr(0, 5),
      "22111");
}

TEST(Hold, EndsAtTheFirstFreeSwitchAfterItsAbsence) {
  EXPECT_EQ(
      writers_with({{{.at = kRead}, {.absence = 0, .absence_while_others_block = 0, .turn = 99}}}),
      "222111333");
}

TEST(Hold, ThatFollowsAnotherCanGoBackToItsThread) {
  const Hold second{{.at = kWrite, .arrivals_to_skip = 1, .follows = true, .goes_back = true}};
  EXPECT_EQ(writers_with({{{.at = kWrite}}, second}), "211133322");
}

}  // namespace
}  // namespace stressmin::model
