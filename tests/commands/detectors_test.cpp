#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Detectors : public Sandbox {
 protected:
  Result search(const std::string& test, const Words& options = {"--json"}) {
    Words command = {"stressmin", "run", build_path("tests/hazards"), "--test", test,
                     "--runs",    "500"};
    command.insert(command.end(), options.begin(), options.end());
    return run(command);
  }

  std::string suspicions_of(const std::string& test) {
    return search(test, {"--suspicions", "--json"}).text("/suspicions");
  }
};

TEST_F(Detectors, ListARaceOnceWithBothStacksBesideAPass) {
  const Result result = search("counter");
  EXPECT_EQ(result.status, 0);
  EXPECT_FALSE(result.has("/races/1"));
  EXPECT_EQ(result.text("/races/0/detector"), "AtomRace");
  for (const std::string event : {"/races/0/events/0", "/races/0/events/1"}) {
    EXPECT_EQ(result.text(event + "/kind"), "write");
    EXPECT_EQ(result.text(event + "/object"), "hits");
    EXPECT_TRUE(contains(result.text(event + "/stack/0"), "put"));
    EXPECT_TRUE(contains(result.text(event + "/stack/1"), "hazards.cpp"));
  }
  EXPECT_LT(result.number("/search/checked_runs"), 250);
  EXPECT_TRUE(contains(search("counter", {}).out, "1 data race (--fail-on race minimizes one)"));
}

TEST_F(Detectors, SeeARaceThatNoScheduleCanWitness) {
  for (const char* test : {"relaxed_flag", "one_fence"}) {
    const Result result = search(test);
    EXPECT_EQ(result.text("/races/0/detector"), "happens-before") << result;
    EXPECT_TRUE(contains(result.text("/races/0/events/0/object"), "message"));
  }
  EXPECT_EQ(search("write_under_shared_lock").text("/races/0/events/0/object"), "hits");
}

TEST_F(Detectors, RaiseNoAlarmOnCodeThatIsOrdered) {
  const Result result = shell("stressmin record '" + build_path("tests/hazards") +
                              "' --runs 500 --fail-on race --keep-going --json");
  int sound = 0;
  for (int i = 0; result.has("/tests/" + std::to_string(i)); ++i) {
    const std::string test = "/tests/" + std::to_string(i);
    const bool is_sound = result.text(test + "/test").starts_with("sound_");
    sound += is_sound ? 1 : 0;
    EXPECT_EQ(result.text(test + "/outcome"), is_sound ? "pass" : "fail") << result.text(test);
    if (is_sound) {
      EXPECT_EQ(result.number(test + "/search/checked_runs"), 500);
    }
  }
  EXPECT_GE(sound, 16);
}

TEST_F(Detectors, MakeARaceAFailureThatReplaysAndShrinks) {
  const Result result = search("counter", {"--fail-on", "race", "--json"});
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.text("/failure/kind"), "race");
  EXPECT_EQ(result.size(), "2 threads, 2 calls, 0 preemptions");
  const Result replay = shell("stressmin replay trace.min.bin --json");
  EXPECT_EQ(replay.status, 1);
  EXPECT_EQ(replay.text("/fingerprint"), result.text("/fingerprint"));
  EXPECT_TRUE(contains(shell("stressmin show trace.min.bin").out, "> write"));
}

TEST_F(Detectors, KeepSuspicionsToThemselvesUnlessAsked) {
  EXPECT_FALSE(search("sound_hand_over").has("/suspicions"));
  const Result result = search("sound_hand_over", {"--suspicions"});
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(contains(result.out, "which may be wrong"));
  EXPECT_TRUE(contains(result.out, "hits: no one lock guards all accesses (Eraser)"));
}

TEST_F(Detectors, SuspectExactlyTheUnserializablePatterns) {
  for (const std::string pattern :
       {"read_write_read", "write_write_read", "write_read_write", "read_write_write"}) {
    const Result result = search("sound_" + pattern, {"--suspicions", "--json"});
    EXPECT_EQ(result.text("/suspicions/0/detector"), "AVIO");
    const auto kind = [&](const char* n) {
      return result.text(std::string("/suspicions/0/events/") + n + "/kind");
    };
    EXPECT_EQ(kind("0") + '_' + kind("1") + '_' + kind("2"), pattern);
  }
  EXPECT_FALSE(search("sound_read_read_write", {"--suspicions", "--json"}).has("/suspicions"));
}

TEST_F(Detectors, SuspectALockCycleUnlessAGuardCoversIt) {
  EXPECT_TRUE(contains(suspicions_of("sound_lock_cycle_in_turns"), "GoodLock"));
  EXPECT_FALSE(
      search("sound_lock_cycle_under_a_guard", {"--suspicions", "--json"}).has("/suspicions"));
}

}  // namespace
}  // namespace stressmin::testing
