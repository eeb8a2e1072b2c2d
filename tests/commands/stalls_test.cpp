// Tests that wait by sleeping, and those that only seem to.

#include "os/files.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Stalls : public Sandbox {
 protected:
  Stalls() { std::filesystem::create_symlink(build_path("tests/sleeps"), directory_ / "test"); }

  Result search(const std::string& arguments, const std::string& options = "") {
    return shell("stressmin run ./test --runs 2000 --json " + options + " -- " + arguments);
  }

  static std::string line(const std::string& mark) {
    return lines_marked("tests/fixtures/sleeps.cpp", mark).at(0);
  }
};

TEST_F(Stalls, OutlastASleepAndTheReportNamesIt) {
  const Result result = search("sleep 2");
  ASSERT_EQ(result.status, 1) << result;
  EXPECT_EQ(result.text("/stall"), "0.002");
  EXPECT_TRUE(contains(result.text("/cause"),
                       "Fault of timing. The test relies on the main thread's sleep in "
                       "sleep_in_place_of_a_wait (" +
                           line("sleeps") +
                           ") being long enough, and fails if thread 1 is delayed by 2 ms."));
  for (const std::string trace : {"trace.bin", "trace.min.bin"})
    EXPECT_TRUE(contains(shell("stressmin replay " + trace).out, "Fault of timing"));
}

TEST_F(Stalls, AreFoundSoonWithEachSeed) {
  for (int seed = 1; seed <= 20; ++seed) {
    const std::string options = " --runs 1000 --seed " + std::to_string(seed);
    EXPECT_EQ(shell("stressmin record ./test" + options + " -- sleep 1").status, 1) << seed;
  }
}

TEST_F(Stalls, OutlastAShortTimeout) {
  const Result result = search("timeout 7");
  ASSERT_EQ(result.status, 1) << result;
  EXPECT_EQ(result.text("/stall"), "0.007");
  EXPECT_TRUE(
      contains(result.text("/cause"), "timeout in wait_with_a_timeout (" + line("times out")));
}

TEST_F(Stalls, NeverAddUpToMoreThanTheirLimit) {
  for (const char* test : {"sleep 21", "timeout 21", "naps 25"})
    EXPECT_EQ(search(test).status, 0) << test;
  EXPECT_EQ(search("naps 5").status, 1);
}

TEST_F(Stalls, HaveTheLimitThatIsGiven) {
  EXPECT_EQ(search("sleep 2", "--stall 0").status, 0);
  EXPECT_EQ(search("sleep 2", "--stall 1500us").status, 0);
  EXPECT_EQ(search("sleep 300", "--stall 1s").text("/stall"), "0.3");
  EXPECT_TRUE(refuses(shell("stressmin run ./test --stall soon"), "--stall needs a time"));
}

TEST_F(Stalls, YieldToAFailureThatNeedsNone) {
  const Result alone = shell("stressmin run ./test --runs 20000 --json -- both 2");
  EXPECT_TRUE(contains(alone.err, "the test fails if a thread is delayed by 2 ms"));
  const Result in_suite = shell("stressmin suite ./test --time 1m --json -- both 2");
  for (const Result& result : {alone, in_suite}) {
    EXPECT_EQ(result.text("/failure/location"), line("needs no stall")) << result;
    EXPECT_FALSE(result.has("/stall"));
  }
}

TEST_F(Stalls, OfATraceDoNotFailTheTestOnceItWaits) {
  ASSERT_EQ(search("sleep 2").status, 1);
  std::string source = read_file(source_path("tests/fixtures/sleeps.cpp"));
  const std::string sleep = "std::this_thread::sleep_for(time);";
  source.insert(source.find(sleep), "while (started == 0) ");
  write("sleeps.cpp", source);
  ASSERT_EQ(shell("stressmin-c++ -O1 sleeps.cpp -o fixed").status, 0);
  EXPECT_TRUE(
      contains(shell("stressmin replay trace.min.bin --program fixed").out, "no longer fails"));
}

}  // namespace
}  // namespace stressmin::testing
