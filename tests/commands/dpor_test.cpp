// `dpor` on real programs, and the proofs of the default search.

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Dpor : public Sandbox {
 protected:
  Dpor() { environment_["SMALL"] = build_path("tests/small_tests"); }

  Result record(const std::string& test, const std::string& options = "") {
    return shell("stressmin record \"$SMALL\" --test " + test + ' ' + options);
  }
  Result cover(const std::string& test, const std::string& options = "") {
    return record(test, "--strategy dpor --runs 1e6 --json " + options);
  }
};

TEST_F(Dpor, MakesOneRunForEachClass) {
  // The stack's number is that of an enumeration of a model of it with sleep sets.
  for (const auto& [test, classes] :
       {std::pair("four_classes", 4), {"bank", 1680}, {"treiber", 25'680}, {"condition", 10}}) {
    const Result result = cover(test);
    ASSERT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.number("/search/dpor/classes"), classes) << test;
    EXPECT_LE(result.number("/search/runs"), classes + classes / 4) << test;
    EXPECT_EQ(result.text("/search/dpor/gaps"), "[]") << test;
    EXPECT_EQ(result.text("/search/covered/preemptions"), "all") << test;
    EXPECT_EQ(result.text("/search/covered/finished"), "true") << test;
  }
}

TEST_F(Dpor, TakesASpinLockForAWait) {
  const Result result = cover("spin_lock");
  EXPECT_EQ(result.text("/search/covered/cut_spins"), "false");
  EXPECT_EQ(result.text("/search/dpor/gaps"), "[]");
}

TEST_F(Dpor, MeetsEveryOrderUnderEachPrimitive) {
  for (const std::string primitive : {"0", "1", "2", "3", "4"}) {
    const Result result =
        cover("fails_in_each_order", "--keep-going --set parameters.primitive=" + primitive);
    EXPECT_EQ(result.text("/search/covered/finished"), "true") << primitive;
    EXPECT_TRUE(result.has("/failures/5") && !result.has("/failures/6")) << primitive << result;
  }
}

TEST_F(Dpor, VariesPicksTheHeapAndWeakChoices) {
  for (const char* test :
       {"fails_for_one_pick", "fails_if_a_block_is_reused", "fails_with_a_stale_load"}) {
    const Result result = cover(test);
    ASSERT_EQ(result.status, 1) << result;
    EXPECT_EQ(shell("stressmin replay trace.bin --json").text("/fingerprint"),
              result.text("/fingerprint"));
  }
  EXPECT_EQ(cover("fails_with_a_stale_load", "--memory sc").status, 0);
}

TEST_F(Dpor, FindsAStaleLoadAfterTheWriterHasEnded) {
  for (const char* test :
       {"misses_a_store_of_an_ended_thread", "spawns_a_thread_that_misses_a_store"}) {
    EXPECT_EQ(cover(test).status, 1) << test;
    EXPECT_EQ(cover(test, "--memory x86").text("/search/covered/finished"), "true") << test;
  }
}

TEST_F(Dpor, NamesWhatItHasNotCovered) {
  for (const auto& [test, gap] : {std::pair("counted_spin", "loops"),
                                  {"tries_a_polled_lock", "loops"},
                                  {"compares_in_libc", "library_calls"},
                                  {"sleeps", "timing"},
                                  {"draws_random_numbers", "inputs"}}) {
    EXPECT_EQ(cover(test).text("/search/dpor/gaps/0"), gap);
    EXPECT_TRUE(contains(record(test, "--strategy dpor").out, "This is no proof")) << test;
    EXPECT_FALSE(record(test, "--runs 1000 --json").has("/search/covered")) << test;
  }
  const Result stopped = record("bank", "--strategy dpor --runs 100 --json");
  EXPECT_FALSE(stopped.has("/search/covered"));
  EXPECT_GT(stopped.number("/search/dpor/open_runs"), 0);
}

TEST_F(Dpor, CoversTheSameWithAnyNumberOfJobs) {
  EXPECT_EQ(cover("spin_lock", "--jobs 1").text("/search"),
            cover("spin_lock", "--jobs 3").text("/search"));
}

TEST_F(Dpor, EndsTheDefaultSearchWithAProofUnlessMoreIsAskedFor) {
  const Result proven = record("condition", "--json");
  EXPECT_EQ(proven.status, 0);
  EXPECT_LT(proven.number("/search/runs"), 500);
  EXPECT_EQ(proven.text("/search/covered/finished"), "true");
  EXPECT_TRUE(contains(record("condition").out, "Every schedule is covered"));

  EXPECT_LT(record("bank", "--json").number("/search/runs"), 5 * 1680);

  const Result longer = record("condition", "--runs 2000 --json");
  EXPECT_EQ(longer.number("/search/runs"), 2000);
  EXPECT_EQ(longer.text("/search/covered/finished"), "true");
}

TEST_F(Dpor, ShowsThatAReducedTestNeedsEveryCall) {
  const Result result =
      run({"stressmin", "run", build_path("examples/account"), "--test", "account", "--jobs", "1"});
  EXPECT_TRUE(contains(result.out, "Without any one of these calls")) << result;
}

}  // namespace
}  // namespace stressmin::testing
