// Which failures are owed to the search's own haste. Each test scripts what runs come to.

#include "search/confirmation.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "tests/model/executor.hpp"

namespace stressmin::testing::confirmation {
namespace {

using namespace std::chrono_literals;

using Script = std::function<Outcome(const Plan&)>;

class ScriptedExecutor final : public Executor {
 public:
  explicit ScriptedExecutor(Script script) : script_(std::move(script)) {}

  std::vector<Outcome> run_all(std::span<const Plan> plans) override {
    std::vector<Outcome> outcomes;
    for (const Plan& plan : plans) outcomes.push_back(script_(plan));
    return outcomes;
  }
  BatchResult run_batch(const Batch& /*batch*/) override { return {}; }
  [[nodiscard]] std::uint32_t width() const override { return 1; }

 private:
  Script script_;
};

bool is_refuted(const Script& script, const Plan& plan = {}) {
  model::ModelExecutor model({});
  ScriptedExecutor executor(script);
  return refute(model.testbed().through(executor), plan, script(plan)).has_value();
}

Outcome passes(std::chrono::nanoseconds elapsed, std::chrono::nanoseconds last_reading) {
  return {.ending = Ending::passed, .elapsed = elapsed, .last_reading = last_reading};
}

Outcome misses_deadline() {
  return {.ending = Ending::failed,
          .was_hurried = true,
          .elapsed = 20s,
          .last_reading = 20s,
          .run = {.failure = Failure()}};
}

Outcome seems_stuck() {
  return {.ending = Ending::failed,
          .run = {.failure = Failure{
                      .kind = FailureKind::livelock, .waiters = {{}}, .is_presumed = true}}};
}

/// The run fails at the pace of a search, and otherwise comes to one of these.
Script by_pace(const Script& quicker, const Outcome& slower) {
  return [=](const Plan& plan) {
    const std::uint64_t pace = plan.scenario.pacing.pace;
    if (pace == Pacing::kQuickPace) return misses_deadline();
    return pace < Pacing::kQuickPace ? quicker(plan) : slower;
  };
}

Script always(const Outcome& outcome) {
  return [=](const Plan& /*plan*/) { return outcome; };
}

TEST(HurriedFailure, StandsIfTheTestCanPassThroughAsMuchTime) {
  EXPECT_FALSE(is_refuted(by_pace(always(passes(20s, 20s)), passes(20s, 20s))));
}

TEST(HurriedFailure, IsRefutedIfAPassingRunHasNotSeenTheDeadline) {
  EXPECT_TRUE(is_refuted(by_pace(always(passes(60s, 5s)), passes(1s, 1s))));
}

TEST(HurriedFailure, IsRefutedIfTheTestCanEndEarly) {
  const Script is_sometimes_late = [](const Plan& plan) {
    return plan.scenario.pacing.pace == Pacing::kQuickPace / 4 ? passes(2s, 2s) : passes(20s, 20s);
  };
  EXPECT_TRUE(is_refuted(by_pace(is_sometimes_late, passes(1s, 1s))));
}

TEST(HurriedFailure, IsNotConfirmedByARunThatOnlySeemsStuck) {
  EXPECT_TRUE(is_refuted(by_pace(always(misses_deadline()), seems_stuck())));
}

TEST(HurriedFailure, IsNotConfirmedByItsOwnRecordedTimeout) {
  const Plan exact{.schedule = {strategy::Exact{{{.kind = Choice::Kind::timeout}}}}};
  const Script follows_choices = [](const Plan& plan) {
    return plan.schedule.as<strategy::Exact>()->choices.empty() ? passes(1s, 1s)
                                                                : misses_deadline();
  };
  EXPECT_TRUE(is_refuted(follows_choices, exact));
}

TEST(PresumedLivelock, StandsOnlyIfALongerRunHangsToo) {
  const auto in_a_longer_run = [](const Outcome& outcome) {
    return [=](const Plan& plan) {
      return plan.limits.standstill == Limits().standstill ? seems_stuck() : outcome;
    };
  };
  EXPECT_FALSE(is_refuted(in_a_longer_run(seems_stuck())));
  EXPECT_TRUE(is_refuted(in_a_longer_run(passes(1s, 1s))));
  EXPECT_TRUE(is_refuted(in_a_longer_run(misses_deadline())));
}

}  // namespace
}  // namespace stressmin::testing::confirmation
