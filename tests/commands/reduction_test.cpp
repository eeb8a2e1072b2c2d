#include <fstream>
#include <sstream>

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

struct Subject {
  std::string name;
  long threads = 0;
  long calls = 0;
  long concurrent_calls = 0;
  long preemptions = 0;
};

void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.name; }

std::vector<Subject> subjects() {
  std::vector<Subject> all;
  std::ifstream list(source_path("examples/subjects.txt"));
  for (std::string line, style; std::getline(list, line);) {
    if (line.starts_with('#')) continue;
    Subject& subject = all.emplace_back();
    std::istringstream(line) >> subject.name >> style >> subject.threads >> subject.calls >>
        subject.concurrent_calls >> subject.preemptions;
  }
  return all;
}

using ShrunkenTest = Sandbox;

/// With these seeds, removals end at two transfers and four calls. Only thousands of runs with
/// other picks lead on from there, and at the cost of the original test those are not affordable.
TEST_F(ShrunkenTest, IsSearchedAtItsOwnCostAndSoLeavesALocalMinimum) {
  for (const std::string seed : {"2", "6"}) {
    run({"stressmin", "record", build_path("examples/account"), "--strategy", "random", "--runs",
         "10000", "--seed", seed});
    const Result reduced = run({"stressmin", "minimize", "trace.bin", "--seed", seed, "--json"});
    EXPECT_EQ(reduced.number("/calls"), 3) << reduced;
  }
}

class PaperSubject : public Sandbox, public ::testing::WithParamInterface<Subject> {};

TEST_P(PaperSubject, ReachesItsExactMinimum) {
  const Subject& subject = GetParam();
  const Result recorded = run(
      {"stressmin", "record", build_path("examples/" + subject.name), "--runs", "1000", "--json"});
  ASSERT_EQ(recorded.status, 1) << recorded;
  const Result reduced = run({"stressmin", "minimize", "trace.bin", "--json"});
  EXPECT_EQ(reduced.number("/threads"), subject.threads);
  EXPECT_EQ(reduced.number("/calls"), subject.calls);
  EXPECT_EQ(reduced.number("/concurrent_calls"), subject.concurrent_calls);
  EXPECT_EQ(reduced.number("/preemptions"), subject.preemptions);
  EXPECT_EQ(reduced.text("/failure/location"), recorded.text("/failure/location"));
  EXPECT_EQ(reduced.text("/schedule_dependent"), "true");
  EXPECT_TRUE(contains(reduced.text("/cause"), "The test fails when"));
  EXPECT_EQ(run({"stressmin", "replay", "trace.min.bin", "--json"}).text("/fingerprint"),
            reduced.text("/fingerprint"));
  const Result fixed = run({"stressmin", "replay", "trace.min.bin", "--program",
                            build_path("examples/" + subject.name + "_fixed")});
  EXPECT_TRUE(contains(fixed.out, "no longer fails")) << fixed;
}

TEST_P(PaperSubject, PassesOnceFixed) {
  const Result result = run({build_path("examples/" + GetParam().name + "_fixed"), "--runs", "50"});
  EXPECT_EQ(result.status, 0) << result;
}

INSTANTIATE_TEST_SUITE_P(, PaperSubject, ::testing::ValuesIn(subjects()),
                         [](const auto& each) { return each.param.name; });

class Reduction : public Sandbox {
 protected:
  Result reduce_tricky(const std::string& test, const std::string& seed = "1") {
    std::filesystem::remove(directory_ / "trace.min.bin");
    return run({"stressmin", "run", build_path("tests/tricky_checks"), "--test", test, "--seed",
                seed, "--runs", "10000", "--json"});
  }

  void expect_equal_replays(const std::string& trace) {
    environment_["STRESSMIN_KEEP_ASLR"] = "1";
    const std::string fingerprint =
        run({"stressmin", "show", trace, "--json"}).text("/fingerprint");
    for (int i = 0; i < 20 * last_seed(); ++i) {
      const Result replay = run({"stressmin", "replay", trace, "--json"});
      ASSERT_EQ(replay.status, 1) << replay;
      ASSERT_EQ(replay.text("/fingerprint"), fingerprint);
    }
  }
};

TEST_F(Reduction, ByThePapersPassesAloneMeetsThePapersResultForAccount) {
  for (const char* account : {"examples/account", "examples/account_monitor"}) {
    const Result recorded =
        run({"stressmin", "record", build_path(account), "--runs", "100", "--json"});
    EXPECT_EQ(recorded.number("/threads"), 100);
    EXPECT_EQ(recorded.number("/calls"), 10'000);
    const Result reduced =
        shell("stressmin minimize trace.bin --lookahead 5 --algorithm paper --json");
    EXPECT_LE(reduced.number("/threads"), 4);
    EXPECT_LE(reduced.number("/calls"), 5);
    expect_equal_replays("trace.bin");
    expect_equal_replays("trace.min.bin");
  }
}

TEST_F(Reduction, BaselinesShrinkTheSameFailure) {
  const Result recorded =
      run({"stressmin", "record", build_path("examples/lottery"), "--runs", "100", "--json"});
  for (const std::string algorithm : {"unguided", "random"}) {
    const Result reduced = shell("stressmin minimize trace.bin --json --algorithm " + algorithm);
    EXPECT_LT(reduced.number("/calls"), 5000);
    EXPECT_EQ(reduced.text("/failure/location"), recorded.text("/failure/location"));
  }
}

TEST_F(Reduction, OfAMisusedSingleProducerQueueLeavesTwoProducers) {
  const std::string queue = build_path("examples/single_producer_queue");
  EXPECT_EQ(run({"stressmin", "run", queue, "--runs", "100", "--json"}).size(),
            "2 threads, 2 calls, 1 preemption");
  expect_equal_replays("trace.bin");
  expect_equal_replays("trace.min.bin");
  EXPECT_EQ(run({"stressmin", "record", queue, "--runs", "1000", "--", "1"}).status, 0);
}

TEST_F(Reduction, OfTheLostWakeUpInLibstdcxx12LeavesTwoCalls) {
  if (_GLIBCXX_RELEASE != 12) GTEST_SKIP() << "the bug is known to be in libstdc++ 12";
  const Result result = run(
      {"stressmin", "run", build_path("examples/counting_semaphore"), "--runs", "50000", "--json"});
  EXPECT_EQ(result.text("/failure/kind"), "deadlock");
  EXPECT_TRUE(result.size().starts_with("2 threads, 2 calls")) << result;
}

TEST_F(Reduction, KeepsEveryCallThatAFixedTotalCountsOnAndSaysWhy) {
  for (const char* test : {"fixed_total", "large_fixed_total"}) {
    const Result result = reduce_tricky(test);
    EXPECT_EQ(result.number("/calls"), result.number("/original/calls"));
    EXPECT_EQ(result.number("/preemptions"), 1);
    EXPECT_EQ(result.text("/schedule_dependent"), "true");
    EXPECT_TRUE(contains(result.text("/notes"), "STRESS_QUIET"));
  }
}

TEST_F(Reduction, NeverLeavesAPopWithoutAPushBeforeIt) {
  for (const char* seed : {"1", "2", "3", "4", "5"}) {
    EXPECT_EQ(reduce_tricky("push_then_pop", seed).number("/threads"), 2);
    std::map<std::string, int> balance;
    std::istringstream events(
        shell("stressmin show trace.min.bin --format events | cut -f 2,4,5").out);
    for (std::string line; std::getline(events, line);) {
      int& own = balance[line.substr(0, line.find('\t'))];
      own += line.ends_with("\tcall\tpush()") ? 1 : line.ends_with("\tcall\tpop()") ? -1 : 0;
      ASSERT_GE(own, 0) << "seed " << seed;
    }
  }
}

TEST_F(Reduction, KeepsTheProducerOfALostWakeUp) {
  const Result result = reduce_tricky("lost_wake_up");
  EXPECT_EQ(result.size(), "2 threads, 2 calls, 1 preemption");
  EXPECT_TRUE(contains(result.text("/cause"), "notify_all on changed"));
}

TEST_F(Reduction, StaysWithTheBugThatWasRecorded) {
  std::map<std::string, int> seen;
  for (int seed = 1; seed <= 8; ++seed) {
    const Result reduced = reduce_tricky("two_bugs", std::to_string(seed));
    EXPECT_EQ(reduced.text("/failure/location"),
              shell("stressmin show trace.bin --json").text("/failure/location"));
    EXPECT_EQ(reduced.size(), "2 threads, 2 calls, 1 preemption");
    ++seen[reduced.text("/failure/location")];
  }
  EXPECT_EQ(seen.size(), 2U);
}

TEST_F(Reduction, SaysWhenNoScheduleHasPassed) {
  const Result result = reduce_tricky("never_passes");
  EXPECT_EQ(result.text("/schedule_dependent"), "false");
  EXPECT_EQ(result.number("/calls"), 3);
  EXPECT_TRUE(contains(result.text("/notes"), "fails in every schedule that was tried"));
}

TEST_F(Reduction, GivesTheSameFilesWithAnyNumberOfJobs) {
  for (const char* example :
       {"examples/account", "examples/single_producer_queue", "bench/bench_fixed_total"}) {
    std::vector<std::string> results;
    for (const char* jobs : {"1", "3"}) {
      const Result result = run({"stressmin", "run", build_path(example), "--seed", "5", "--runs",
                                 "500", "--jobs", jobs, "--json"});
      results.push_back(result.text("/fingerprint") + result.text("/candidates") +
                        shell("stressmin show trace.bin --json").text("/fingerprint"));
    }
    EXPECT_EQ(results[0], results[1]);
  }
}

TEST_F(Reduction, ThatIsStoppedEarlyWritesTheBestSoFarAndLeavesTheInput) {
  run({"stressmin", "record", build_path("examples/shop"), "--runs", "100"});
  const std::string input = read("trace.bin");
  // The signal is sent once the command has started a worker, so it is past its set-up.
  for (const char* command : {"stressmin minimize trace.bin --json --time 1ms",
                              "stressmin minimize trace.bin --json --runs 2",
                              "set -m; stressmin minimize trace.bin --json & until grep -qs . "
                              "/proc/$!/task/$!/children; do :; done;"
                              "kill -INT $!; wait $!"}) {
    const Result result = shell(std::string("rm -f trace.min.bin; ") + command);
    ASSERT_EQ(result.status, 0) << result;
    EXPECT_TRUE(contains(result.text("/notes"), "stopped early"));
    EXPECT_EQ(shell("stressmin replay trace.min.bin").status, 1);
  }
  EXPECT_TRUE(
      refuses(shell("stressmin minimize trace.bin -o ./trace.bin"), "would replace trace.bin"));
  EXPECT_EQ(read("trace.bin"), input);
}

}  // namespace
}  // namespace stressmin::testing
