// Guided execution on the examples of the minimizer paper's section V, with the real engine.

#include <algorithm>

#include "ddmin/edits.hpp"
#include "harness/driver/process_executor.hpp"
#include "harness/driver/program.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

ThreadKey thread(std::uint32_t number) { return child_of(ThreadKey::main, number - 1); }

/// The events inside calls, as "2:read", by the threads' numbers in the paper.
std::string events_of(const stressmin::Run& run) {
  std::string text;
  for (const Event& event : run.events) {
    if (event.call == kNone) continue;
    text += (text.empty() ? "" : " ") + std::to_string(run.threads[event.thread].spawn_number + 1) +
            ':' + std::string(name_of(event.kind));
  }
  return text;
}

class GuidedExecution : public ::testing::Test {
 protected:
  /// Records a run in which the calls begin in this order of threads.
  void record(const std::string& test, const std::vector<ThreadIndex>& order) {
    executor_.select_test(test);
    Guide guide{.threads = {{}, {.key = thread(1)}, {.key = thread(2)}, {.key = thread(3)}}};
    for (const ThreadIndex each : order)
      guide.steps.push_back({.thread = each, .kind = EventKind::call_begin});
    original_.failing = executor_.run({.schedule = {strategy::Serial{guide}}}).run;
  }

  /// Moves a call that ran whole into the middle of another thread's, before a step of that.
  static void interleave(Guide& guide, CallId moved, CallId host, EventKind before) {
    std::vector<GuideStep> steps;
    std::ranges::copy_if(guide.steps, std::back_inserter(steps),
                         [&](const GuideStep& s) { return s.call == tag_of(moved); });
    std::erase_if(guide.steps, [&](const GuideStep& s) { return s.call == tag_of(moved); });
    const auto at = std::ranges::find_if(guide.steps, [&](const GuideStep& s) {
      return s.call == tag_of(host) && s.kind == before;
    });
    guide.steps.insert(at, steps.begin(), steps.end());
  }

  Outcome follow(const Candidate& candidate, std::uint32_t lookahead = kDefaultLookahead) {
    return executor_.run({candidate.scenario, {strategy::Guided{candidate.guide, lookahead}}});
  }

  ProcessExecutor executor_{find_program(build_path("tests/paper_examples"), {}), 1};
  TestCase original_;
};

TEST_F(GuidedExecution, SkipsWhatAWithdrawalNoLongerDoesInExample1) {
  record("example_1", {1, 2, 2});
  EXPECT_EQ(events_of(original_.failing),
            "1:call 1:lock 1:read 1:write 1:unlock 1:return "
            "2:call 2:lock 2:read 2:read 2:write 2:unlock 2:return "
            "2:call 2:lock 2:read 2:write 2:unlock 2:return");
  EXPECT_EQ(
      events_of(follow(apply(original_, {.calls = {{thread(1), 0}}})).run),
      "2:call 2:lock 2:read 2:unlock 2:return 2:call 2:lock 2:read 2:write 2:unlock 2:return");
}

TEST_F(GuidedExecution, InsertsWhatAWithdrawalNowDoesInExample2) {
  record("example_2", {1, 2, 1, 1});
  EXPECT_TRUE(
      contains(events_of(original_.failing), "2:return 1:call 1:lock 1:read 1:unlock 1:return"));
  EXPECT_EQ(events_of(follow(apply(original_, {.calls = {{thread(2), 0}}})).run),
            "1:call 1:lock 1:read 1:write 1:unlock 1:return "
            "1:call 1:lock 1:read 1:read 1:write 1:unlock 1:return "
            "1:call 1:lock 1:read 1:write 1:unlock 1:return");
}

TEST_F(GuidedExecution, KeepsASkippingThreadsPlaceOnlyWithinTheLookahead) {
  record("example_2", {1, 2, 1, 1});
  // Without the deposit, thread 2 skips a read and a write. Thread 1 begins a call after those.
  Candidate candidate = apply(original_, {.calls = {{thread(1), 0}}});
  std::vector<GuideStep>& steps = candidate.guide.steps;
  const auto begin = std::ranges::find(steps, tag_of({thread(1), 1}), &GuideStep::call);
  const auto unlock = std::ranges::find(steps, EventKind::unlock, &GuideStep::kind);
  std::rotate(unlock, begin, begin + 1);
  EXPECT_TRUE(contains(events_of(follow(candidate, 2).run), "2:read 1:call 2:unlock 2:return"));
  EXPECT_TRUE(contains(events_of(follow(candidate, 1).run), "2:read 2:unlock 2:return 1:call"));
}

TEST_F(GuidedExecution, RunsTheHolderOfWhatTheExpectedThreadWaitsFor) {
  record("example_2", {1, 2, 1, 1});
  Candidate candidate = apply(original_, {});
  interleave(candidate.guide, {thread(2), 0}, {thread(1), 0}, EventKind::write);
  EXPECT_TRUE(contains(events_of(follow(candidate).run), "1:read 2:call 1:write 1:unlock 2:lock"));
}

TEST_F(GuidedExecution, EndsAtOnceWhenTheOnlyNotifyIsRemoved) {
  record("removed_notify", {1, 2, 3});
  ASSERT_FALSE(original_.failing.failure);
  const Outcome outcome = follow(apply(original_, {.threads = {thread(2)}}));
  EXPECT_EQ(events_of(outcome.run), "1:call 1:lock 1:wait 3:call 3:write 3:return");
  ASSERT_EQ(outcome.ending, Ending::failed);
  EXPECT_EQ(outcome.run.failure->kind, FailureKind::deadlock);
}

}  // namespace
}  // namespace stressmin::testing
