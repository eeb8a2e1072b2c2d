#include <set>

#include "replay/plan/noise.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class WithNoise : public Sandbox {
 protected:
  WithNoise() {
    environment_["HARD"] = build_path("bench/bench_hard_bugs");
    environment_["TUNABLE"] = build_path("tests/tunable");
  }

  long failing_runs(const std::string& options) {
    const Result result = shell(
        "stressmin record \"$TUNABLE\" --test crowd --set parameters.threads=6 --runs 500 "
        "--keep-going --json " +
        options);
    EXPECT_LE(result.status, 1) << result;
    return result.status == 0 ? 0 : result.number("/clusters/0/size");
  }
};

TEST_F(WithNoise, AFailureIsAnOrdinaryTrace) {
  std::set<std::string> fingerprints;
  for (const std::string jobs : {"1", "3"}) {
    const Result result = shell(
        "stressmin run \"$HARD\" --test two_stage_3 --strategy noise --runs 20000 --json --jobs " +
        jobs);
    EXPECT_EQ(result.size(), "2 threads, 0 calls, 1 preemption");
    fingerprints.insert({result.text("/fingerprint"),
                         shell("stressmin replay trace.min.bin --json").text("/fingerprint")});
  }
  EXPECT_EQ(fingerprints.size(), 1U);
}

TEST_F(WithNoise, EveryHeuristicFailsFarMoreOftenThanTheQuietMachine) {
  const long quiet = failing_runs("--frequency 0");
  EXPECT_LT(quiet, 10);
  for (const std::string_view placement : kPlacementNames) {
    EXPECT_GT(failing_runs("--seeding sleep --frequency 500 --strength 10 --placement " +
                           std::string(placement)),
              50)
        << placement;
  }
  for (const std::string_view seeding : kSeedingNames) {
    const bool makes_switches = seeding != "inverseNoise" && seeding != "timeoutTamper";
    const long failures = failing_runs(
        "--placement random-all --frequency 300 --strength 10 --seeding " + std::string(seeding));
    EXPECT_EQ(failures > 25, makes_switches) << seeding << ": " << failures;
  }
}

TEST_F(WithNoise, InverseNoiseLetsAThreadRunOnUndisturbed) {
  const std::string options = "--placement random-all --frequency 500 --strength 1 --seeding yield";
  EXPECT_LT(2 * failing_runs(options + ",inverseNoise"), failing_runs(options));
}

TEST_F(WithNoise, EachKindOfOperationHasItsOwnSettings) {
  const std::string only =
      "--placement random-all --seeding sleep --strength 5 --frequency 0 --set noise.";
  EXPECT_GT(failing_runs(only + "write.frequency=1000"), 400);
  EXPECT_LT(failing_runs(only + "join.frequency=1000"), 10);
}

TEST_F(WithNoise, NoHeuristicStarvesASpinnersPartner) {
  build("tests/programs/pass/polling_under_a_mutex.c");
  for (const std::string_view seeding : kSeedingNames) {
    const Result result =
        shell("stressmin record ./test --runs 60 --seeding " + std::string(seeding));
    EXPECT_EQ(result.status, 0) << seeding << ": " << result;
  }
}

TEST_F(WithNoise, ASleepRunsOutEarlyOnlyWhereTheUserAsks) {
  build("tests/programs/fail/sleep_as_synchronization.c");
  EXPECT_EQ(shell("stressmin record ./test --runs 300 --strategy noise").status, 0);
  for (const std::string options :
       {"--seeding timeoutTamper,sleep", "--seeding sleep --strength 1000 --early-timeouts"}) {
    EXPECT_EQ(shell("stressmin run ./test --runs 1000 " + options).status, 1) << options;
    EXPECT_EQ(shell("stressmin replay trace.min.bin").status, 1);
  }
}

TEST_F(WithNoise, AWrongSettingIsRefusedBeforeAnyRun) {
  write("s.toml", "[noise]\nseeding = 'nap'\n");
  EXPECT_TRUE(refuses(shell("stressmin record ./absent --settings s.toml"),
                      "s.toml:2: noise.seeding does not know 'nap'"));
  EXPECT_TRUE(refuses(shell("stressmin record ./absent --settings none.toml"), "none.toml"));
  EXPECT_TRUE(refuses(shell("stressmin record ./absent --frequency 2000"), "--frequency: "));
  EXPECT_TRUE(refuses(shell("stressmin record ./absent --strength 1 --strategy pct"),
                      "are for --strategy noise"));
  EXPECT_TRUE(
      refuses(shell("stressmin record ./absent --coverage Sync,lines"), "does not know 'lines'"));
}

TEST_F(WithNoise, AParameterIsPartOfTheTrace) {
  const std::string record = "stressmin record \"$TUNABLE\" --test crowd --runs 500 ";
  EXPECT_EQ(shell(record).status, 0);
  EXPECT_EQ(shell(record + "--set parameters.threads=5").status, 1);
  EXPECT_EQ(shell("stressmin replay trace.bin --json").number("/threads"), 5);
  EXPECT_TRUE(refuses(shell(record + "--set parameters.threads=7"), "must be from 1 to 6"));
  EXPECT_TRUE(contains(shell(record + "--set parameters.thread=3").err,
                       "has not asked for the parameter thread"));
}

TEST_F(WithNoise, TuningRepeatsKeepsItsFailuresAndWritesSettingsThatPay) {
  const std::string tune = "stressmin tune \"$TUNABLE\" --test crowd --runs 2000 --json --jobs ";
  const Result result = shell(tune + "1");
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_FALSE(result.has("/tuning/generations/20"));
  EXPECT_GT(result.number("/tuning/generations/19/failures"),
            result.number("/tuning/generations/0/failures"));
  EXPECT_EQ(shell("stressmin replay trace.bin").status, 1);
  EXPECT_EQ(shell(tune + "3 -o other.toml").text("/tuning"), result.text("/tuning"));
  EXPECT_EQ(read("other.toml"), read("stressmin.toml"));
  const Result tuned = shell(
      "stressmin record \"$TUNABLE\" --test crowd --settings stressmin.toml --runs 200 "
      "--keep-going --json");
  EXPECT_GT(tuned.number("/clusters/0/size"), 100);
}

TEST_F(WithNoise, TuningLeavesWhatTheUserHasSet) {
  const Result result = shell(
      "stressmin tune \"$TUNABLE\" --test crowd --seeding barrier --weights time=0 --set "
      "parameters.threads=2,tune.generations=3,tune.population=4 --json");
  EXPECT_EQ(result.number("/search/runs"), 3 * 4 * 5);
  EXPECT_TRUE(contains(read("stressmin.toml"), "seeding = \"barrier\"\n"));
  EXPECT_TRUE(contains(read("stressmin.toml"), "threads = 2\n"));
  EXPECT_TRUE(refuses(shell("stressmin tune \"$TUNABLE\""), "choose one with --test"));
}

using WithCoverage = WithNoise;

TEST_F(WithCoverage, TasksMatchAcrossShardsJobsAndAddressSpaces) {
  environment_["STRESSMIN_KEEP_ASLR"] = "1";
  const std::string record =
      "stressmin record \"$TUNABLE\" --test half_contended --coverage all --json ";
  const Result first = shell(record + "--runs 20000 --shard 1/2 --jobs 1 --coverage-tasks 1.txt");
  shell(record + "--runs 20000 --shard 2/2 --coverage-tasks 2.txt");
  EXPECT_EQ(shell("diff <(sort 1.txt) <(sort 2.txt)").out, "");
  EXPECT_EQ(shell("cut -f 2 1.txt | sort -u | wc -l").out, "16\n");
  EXPECT_EQ(first.number("/coverage/metrics/GoodLock/tasks"), 1);
  EXPECT_EQ(first.number("/coverage/warnings"), 0);
  EXPECT_EQ(shell(record + "--runs 20000 --shard 1/2 --jobs 3").text("/coverage"),
            first.text("/coverage"));
}

TEST_F(WithCoverage, ASearchEndsWhenItStopsGrowing) {
  const Result result = shell(
      "stressmin record \"$TUNABLE\" --test half_contended --until-saturated --runs 1000000 "
      "--json");
  EXPECT_EQ(result.text("/coverage/saturated"), "true");
  EXPECT_GE(result.number("/search/runs"), 1000);
  EXPECT_LT(result.number("/search/runs"), 5000);
}

TEST_F(WithCoverage, ThePageListsTheLockThatNobodyWaitedFor) {
  const Result result = shell(
      "stressmin record \"$TUNABLE\" --test half_contended --coverage Sync,HBPair* --runs 500 "
      "--coverage-html c.html");
  EXPECT_TRUE(contains(result.out, "\n  HBPair* "));
  const std::string line =
      shell("grep -n never_contended '" + source_path("tests/fixtures/tunable.cpp") +
            "' | cut -d: -f1 | tr -d '\\n'")
          .out;
  EXPECT_EQ(shell("grep '<td>lock' c.html | cut -d '>' -f 3").out, "tunable.cpp:" + line + "<td\n");
  EXPECT_EQ(shell("grep -c 'class=\"curve\"' c.html").out, "2\n");
}

TEST_F(WithCoverage, GoldiLocksWarnsOfARaceAndOfNothingElse) {
  for (const std::string program : {"t06", "none"}) {
    const Result result = run({"stressmin", "record", build_path("bench/bench_tickets_" + program),
                               "--coverage", "GoldiLock", "--runs", "50", "--json"});
    EXPECT_EQ(result.number("/coverage/warnings") > 0, program == "t06");
    EXPECT_EQ(result.text("/races") != "[]", program == "t06");
    EXPECT_EQ(result.number("/search/checked_runs"), 50);
  }
}

}  // namespace
}  // namespace stressmin::testing
