#include <set>

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Search : public Sandbox {
 protected:
  Search() {
    environment_["HARD"] = build_path("bench/bench_hard_bugs");
    environment_["TRICKY"] = build_path("tests/tricky_checks");
  }

  Result record_hard(const std::string& test, const std::string& options) {
    return shell("stressmin record \"$HARD\" --json --test " + test + ' ' + options);
  }
};

class EveryStrategy : public Search, public ::testing::WithParamInterface<std::string> {
 protected:
  static std::string option() { return " --strategy " + GetParam(); }
};

TEST_P(EveryStrategy, FindsABugAndGivesTheSameTraceWithAnyNumberOfJobs) {
  std::set<std::string> results;
  for (const std::string jobs : {"1", "3"}) {
    const Result result = record_hard("two_stage_3", "--runs 20000 --jobs " + jobs + option());
    ASSERT_EQ(result.status, 1) << result;
    results.insert(result.text("/fingerprint") + result.text("/search"));
    EXPECT_EQ(shell("stressmin replay trace.bin --json").text("/fingerprint"),
              result.text("/fingerprint"));
  }
  EXPECT_EQ(results.size(), 1U);
}

TEST_P(EveryStrategy, LetsASpinnerSeeWhatItWaitsFor) {
  build("tests/programs/pass/bare_spin_locks.c");
  const Result result = shell("stressmin record ./test --runs 200" + option());
  EXPECT_EQ(result.status, 0) << result;
}

INSTANTIATE_TEST_SUITE_P(, EveryStrategy,
                         ::testing::Values("auto", "random", "pct", "pos", "urw", "hold",
                                           "feedback", "aim", "dfs", "dpor"),
                         [](const auto& each) { return each.param; });

TEST_F(Search, ByDefaultFindsOneThreadAtOnePlaceAmongAHundred) {
  constexpr int kSeeds = 10;
  for (const auto& [test, mean] : {std::pair("two_variables_100", 50), {"two_stage_100", 200}}) {
    long runs = 0;
    for (int seed = 1; seed <= kSeeds; ++seed) {
      const Result result = record_hard(test, "--runs 2000 --seed " + std::to_string(seed));
      ASSERT_EQ(result.status, 1) << result;
      runs += result.number("/search/runs");
    }
    EXPECT_LE(runs, mean * kSeeds) << test;
  }
}

TEST_F(Search, ByDefaultFindsANarrowWindowAtARareEvent) {
  constexpr int kSeeds = 8;
  // Each of these takes a sampler a thousand runs or more.
  for (const std::string test : {"slab_release", "log_flush"}) {
    long runs = 0;
    for (int seed = 1; seed <= kSeeds; ++seed) {
      const Result result =
          run({"stressmin", "record", build_path("bench/bench_deep_bugs"), "--test", test, "--runs",
               "10000", "--seed", std::to_string(seed), "--json"});
      ASSERT_EQ(result.status, 1) << result;
      runs += result.number("/search/runs");
    }
    EXPECT_LE(runs, 600 * kSeeds) << test;
  }
}

TEST_F(Search, LearnsTheSameWithAnyNumberOfJobs) {
  EXPECT_EQ(record_hard("work_stealing_8_fixed", "--runs 5000 --jobs 1").text("/search"),
            record_hard("work_stealing_8_fixed", "--runs 5000 --jobs 3").text("/search"));
}

TEST_F(Search, ThatFindsNothingSaysWhatItTriedAndThatThisIsNoProof) {
  const Result result = shell("stressmin record \"$HARD\" --test free_list_8_fixed --runs 300");
  EXPECT_EQ(result.status, 0);
  for (const char* part :
       {"no failure found", "Tried random", "hold", "in both orders", "This is no proof"})
    EXPECT_TRUE(contains(result.out, part));
}

TEST_F(Search, ThatIsExhaustiveSaysWhatItHasCovered) {
  const std::string dfs = "--strategy dfs --runs 1000000";
  const Result shallow = record_hard("two_stage_3", dfs + " --preemptions 0");
  EXPECT_EQ(shallow.status, 0);
  EXPECT_EQ(shallow.text("/search/covered/preemptions"), "0");
  EXPECT_EQ(shallow.text("/search/covered/finished"), "true");
  EXPECT_EQ(record_hard("two_stage_3", dfs + " --preemptions 1").number("/preemptions"), 1);
  EXPECT_FALSE(record_hard("two_stage_3_fixed", "--strategy dfs --runs 2").has("/search/covered"));
  EXPECT_TRUE(refuses(record_hard("two_stage_3", "--preemptions 1"), "add --strategy dfs"));
}

TEST_F(Search, ThatIsExhaustiveMeetsEveryInterleavingAndEveryPick) {
  // Each order of two threads' three steps leaves another number, and the pick chooses one to fail.
  write("orders.cpp", R"(
    #include <atomic>
    #include <cstdlib>
    #include <string>
    #include <thread>
    #include <stressmin/stressmin.hpp>
    STRESS_TEST(orders) {
      std::atomic<int> turn = 0;
      int order = 0;
      const int pick = stressmin::pick(3);
      std::thread other([&] { for (int i = 0; i < 3; ++i) order |= 1 << turn++; });
      for (int i = 0; i < 3; ++i) turn++;
      other.join();
      STRESS_CHECK(order * 3 + pick != std::atoi(std::getenv("FATAL")));
    })");
  ASSERT_EQ(shell("stressmin-c++ -O1 orders.cpp -o test").status, 0);
  for (int order = 0; order < 64; ++order) {
    const bool is_possible = __builtin_popcount(static_cast<unsigned>(order)) == 3;
    if (!is_possible && order != 0) continue;
    environment_["FATAL"] = std::to_string(order * 3 + order % 3);
    const Result result = shell("stressmin record ./test --strategy dfs --runs 1000000 --json");
    ASSERT_EQ(result.status, is_possible ? 1 : 0) << order << ": " << result;
    if (order == 0) {
      EXPECT_EQ(result.text("/search/covered/preemptions"), "all");
    }
  }
}

TEST_F(Search, ThatKeepsGoingSavesEachDistinctFailureOnce) {
  const Result result =
      shell("stressmin record \"$TRICKY\" --test two_bugs --keep-going --runs 2000 --json");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.number("/search/runs"), 2000);
  EXPECT_FALSE(result.has("/failures/2"));
  EXPECT_NE(result.text("/failures/0/failure/location"),
            result.text("/failures/1/failure/location"));
  EXPECT_EQ(shell("stressmin replay trace.2.bin --json").text("/fingerprint"),
            result.text("/failures/1/fingerprint"));
}

TEST_F(Search, SpreadsOverGnuParallel) {
  environment_["HOME"] = directory_;
  const Result result = shell(
      "parallel --will-cite 'stressmin record \"$HARD\" --test two_stage_10 --runs 3000 --jobs 1 "
      "--shard {}/3' ::: 1 2 3");
  EXPECT_EQ(result.status, 3) << result;  // how many of its jobs failed
  std::set<std::string> fingerprints;
  for (const std::string shard : {"1", "2", "3"})
    fingerprints.insert(
        shell("stressmin show trace.shard" + shard + ".bin --json").text("/fingerprint"));
  EXPECT_EQ(fingerprints.size(), 3U);
  EXPECT_TRUE(refuses(record_hard("two_stage_3", "--shard 0/3"), "I from 1 to N"));
}

TEST_F(Search, InShardsAddsUpToTheWhole) {
  long runs = 0;
  int finders = 0;
  for (const std::string shard : {"1", "2", "3"}) {
    const std::string option = " --shard " + shard + "/3";
    runs += record_hard("two_stage_3_fixed", "--runs 100" + option).number("/search/runs");
    const Result share = record_hard("two_stage_3", "--strategy dfs --preemptions 1" + option);
    ASSERT_LE(share.status, 1) << share;
    finders += share.status;
  }
  EXPECT_EQ(runs, 100);
  EXPECT_GE(finders, 1);
}

TEST_F(Search, ShowsItsProgressOnATerminalOnly) {
  const std::string command = "stressmin record \"$HARD\" --test free_list_8_fixed --time 1s";
  const Result result = shell("script -qec '" + command + "' /dev/null");
  EXPECT_TRUE(contains(result.out, "/s, "));
  EXPECT_TRUE(contains(result.out, " behaviours (+"));
  EXPECT_EQ(shell(command).err, "");
}

}  // namespace
}  // namespace stressmin::testing
