#include <filesystem>
#include <set>

#include "os/files.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Generation : public Sandbox {
 protected:
  Result search(const std::string& command, const std::string& program, const std::string& test,
                const std::string& options) {
    environment_["PROGRAM"] = build_path(program);
    return shell("stressmin " + command + " \"$PROGRAM\" --test " + test + ' ' + options);
  }

  Result run_class(const std::string& test, const std::string& options = "--runs 20000 --json") {
    return search("run", "tests/classes", test, options);
  }

  /// Builds an example with the test that a report has printed for it, and runs that test.
  Result run_pasted(const std::string& example, const Result& report, const std::string& flags) {
    write("pasted.cpp", "#include \"" + source_path("examples/" + example + ".cpp") + "\"\n" +
                            report.text("/counterexample/source"));
    const Result built =
        shell("stressmin-c++ -std=c++17 -Wall -Wextra -Werror pasted.cpp -o pasted " + flags);
    EXPECT_EQ(built.status, 0) << built << read("pasted.cpp");
    return shell("stressmin record ./pasted --runs 2000 --json --test " + report.text("/test") +
                 "_case");
  }
};

std::vector<std::string> generated_subjects() {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("examples"))) {
    const std::string name = entry.path().stem();
    if (entry.is_regular_file() &&
        read_file(entry.path()).find('(' + name + "_generated)") != std::string::npos)
      names.insert(name);
  }
  return {names.begin(), names.end()};
}

class GeneratedSubject : public Generation, public ::testing::WithParamInterface<std::string> {};

TEST_P(GeneratedSubject, FailsOnTwoThreadsAndReplays) {
  const Result result =
      search("run", "examples/" + GetParam(), GetParam() + "_generated", "--runs 300000 --json");
  ASSERT_EQ(result.status, 1) << result;
  EXPECT_EQ(result.number("/threads"), 2);
  EXPECT_LE(result.number("/calls"), 6);
  EXPECT_LE(result.number("/preemptions"), 1);
  EXPECT_EQ(result.text("/cause_verified"), "true") << result;
  const Result replay = shell("stressmin replay trace.min.bin --json");
  EXPECT_EQ(replay.text("/fingerprint"), result.text("/fingerprint"));
  EXPECT_EQ(replay.text("/counterexample"), result.text("/counterexample"));
}

TEST_P(GeneratedSubject, PassesOnceFixed) {
  const Result result = search("record", "examples/" + GetParam() + "_fixed",
                               GetParam() + "_generated", "--runs 30000");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.err, "");
  EXPECT_TRUE(contains(result.out, "of them covered every schedule"));
}

INSTANTIATE_TEST_SUITE_P(, GeneratedSubject, ::testing::ValuesIn(generated_subjects()),
                         [](const auto& each) { return each.param; });

class SoundClass : public Generation, public ::testing::WithParamInterface<std::string> {};

TEST_P(SoundClass, PassesWithoutAWarning) {
  const Result result = run_class("sound_" + GetParam(), "--runs 5000 --json");
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(result.text("/races"), "[]");
  EXPECT_GE(result.number("/search/generated/tests"), 5);
  EXPECT_EQ(result.number("/search/generated/skipped"), 0);
}

INSTANTIATE_TEST_SUITE_P(, SoundClass,
                         ::testing::Values("signatures", "blocking", "blocking_model", "rendezvous",
                                           "spinning", "one_thread_each", "allowed_exception",
                                           "own_threads", "globals", "ticking", "standard_results"),
                         [](const auto& each) { return each.param; });

TEST_F(Generation, KeepsOnePrefixForEachState) {
  for (const char* test : {"sound_equality", "sound_state_function"})
    EXPECT_EQ(run_class(test).number("/search/generated/prefixes"), 3) << test;
}

TEST_F(Generation, FindsTheStallThatNeedsAParticularPrefix) {
  const Result result =
      search("run", "examples/object_pool", "object_pool_generated", "--runs 300000");
  for (const char* part :
       {"deadlock", "first: add()\n", "evict()", "! waits on object.available_", "Pool(1 + 0)"})
    EXPECT_TRUE(contains(result.out, part));
}

TEST_F(Generation, SeesCorruptedStateThatNoBasicShapeOfTwoCallsCan) {
  const Result result = search("run", "examples/account", "account_generated", "--runs 20000");
  EXPECT_TRUE(contains(result.out, ".amount() -> "));
  EXPECT_TRUE(contains(result.out, "<- no serial order gives this"));
  EXPECT_TRUE(contains(result.out, "Made one by one, the calls give:\n  ["));
  EXPECT_EQ(
      search("record", "examples/account", "account_generated", "--runs 5000 --shape 2x1").status,
      0);
  const Result wide =
      search("record", "examples/lottery", "lottery_generated", "--shape 3x2 --json");
  EXPECT_TRUE(wide.size().starts_with("3 threads, 6 calls")) << wide;
}

TEST_F(Generation, DoesNotLetALostWakeUpExplainItself) {
  const Result result = run_class("missing_notify");
  EXPECT_EQ(result.text("/failure/kind"), "deadlock");
  EXPECT_EQ(result.size(), "2 threads, 2 calls, 0 preemptions");
}

TEST_F(Generation, KeepsARestrictedMethodOnItsThreadWhileItShrinks) {
  const Result result = run_class("two_consumers");
  EXPECT_EQ(result.size(), "2 threads, 3 calls, 1 preemption");
  EXPECT_EQ(result.text("/counterexample/calls/1/call"), "pop()");
  EXPECT_EQ(result.text("/counterexample/calls/2/call"), "pop()");
}

TEST_F(Generation, ReportsAnExceptionThatNoSerialOrderThrows) {
  const Result result = run_class("unexpected_exception");
  EXPECT_EQ(result.text("/failure/kind"), "nonlinearizable");
  EXPECT_TRUE(contains(result.text("/failure/message"), "Busy: try again"));
  EXPECT_EQ(result.text("/counterexample/calls/" + result.text("/counterexample/unexplained") +
                        "/ending"),
            "threw");
}

TEST_F(Generation, NamesWhatFailsInASerialOrderTooAndLooksPastIt) {
  const Result result = run_class("precondition");
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(contains(result.err, "one by one, and are skipped: assertion at classes.cpp"));
  EXPECT_GT(result.number("/search/generated/skipped"), 0);
  EXPECT_EQ(run_class("bug_beside_a_precondition").number("/threads"), 2);
}

TEST_F(Generation, NeverPassesInSilenceWhatGoesWrongSerially) {
  EXPECT_TRUE(contains(run_class("leaked_lock", "--runs 500").err, "waits for ever for a mutex"));
  const Result result = run_class("buffer_for_one_value", "--runs 500");
  EXPECT_EQ(result.status, 2);
  EXPECT_TRUE(contains(result.err, "nothing was tested"));
}

TEST_F(Generation, PrintsArgumentsAsTheirGeneratorsWouldWriteThem) {
  const std::string source = R"(
    #include <chrono>
    #include <memory>
    #include <stressmin/stressmin.hpp>
    using namespace stressmin;
    using namespace std::chrono_literals;
    enum class Side { left, right };
    struct C {
      int count = 0;
      int next(Side, std::chrono::seconds, std::unique_ptr<int>) { return ++count; }
    };
    STRESS_TEST(other) {} void check() {
      linearizable([] { return C(); }, method("next", &C::next, one_of(Side::right, Side::left), 5s,
                                              [] { return std::make_unique<int>(pick(9)); }));
    }
    STRESS_TEST(odd) { check(); }
  )";
  write("odd.cpp", source);
  const Result report =
      shell("stressmin-c++ odd.cpp -o odd && stressmin run ./odd --test odd --json");
  EXPECT_TRUE(contains(report.text("/counterexample/source"),
                       "Side::right, 5s, [] { return std::make_unique<int>(0); }"));
  write("odd.cpp", source + report.text("/counterexample/source"));
  EXPECT_EQ(shell("stressmin-c++ odd.cpp -o odd && stressmin record ./odd --test odd_case --json")
                .text("/failure/kind"),
            "assertion");
}

TEST_F(Generation, RefusesResultsThatVaryFromRunToRun) {
  EXPECT_TRUE(refuses(run_class("random_results"), "the results of roll vary from run to run"));
  EXPECT_TRUE(refuses(run_class("timed_results"), "the results of now vary from run to run"));
}

TEST_F(Generation, TellsAQueueThatKeepsOrderPerProducerFromAFifo) {
  const Result result = search("run", "examples/fifo_model", "moodycamel", "--runs 20000 --json");
  EXPECT_EQ(result.text("/failure/kind"), "nonlinearizable");
  EXPECT_EQ(result.number("/calls"), 3);
  EXPECT_EQ(run_pasted("fifo_model", result, "").status, 1);
  EXPECT_EQ(search("run", "examples/fifo_model", "locked_deque", "--runs 30000").status, 0);
}

TEST_F(Generation, PrintsATestThatFailsUntilTheFaultIsFixed) {
  for (const std::string example : {"account", "object_pool", "string_buffer"}) {
    environment_["STRESSMIN_CXX"] = example == "account" ? "g++" : "clang++";
    const Result report =
        search("run", "examples/" + example, example + "_generated", "--runs 300000 --json");
    EXPECT_EQ(run_pasted(example, report, "").status, 1) << example;
    EXPECT_EQ(run_pasted(example, report, "-DFIXED=1").status, 0) << example;
  }
}

TEST_F(Generation, GivesTheSameResultWithAnyNumberOfJobsAndUnderAnyStrategy) {
  for (const std::string strategy : {"auto", "pct"}) {
    const std::string options = "--runs 300000 --json --strategy " + strategy + " --jobs ";
    const Result one =
        search("record", "examples/object_pool", "object_pool_generated", options + "1");
    const Result three =
        search("record", "examples/object_pool", "object_pool_generated", options + "3");
    EXPECT_EQ(one.status, 1);
    EXPECT_EQ(one.text("/fingerprint") + one.text("/search"),
              three.text("/fingerprint") + three.text("/search"));
  }
}

TEST_F(Generation, WorksInAProgramWithItsOwnMain) {
  write("counter.cpp", R"(
    #include <stressmin/stressmin.hpp>
    struct Counter { int count = 0; int next() { return ++count; } };
    int main() { stressmin::linearizable([] { return Counter(); }, stressmin::method("next", &Counter::next)); })");
  ASSERT_EQ(shell("stressmin-c++ -fno-exceptions counter.cpp -o test").status, 0);
  EXPECT_EQ(shell("stressmin run ./test --runs 1000 --json").size(),
            "2 threads, 2 calls, 1 preemption");
  EXPECT_TRUE(contains(shell("./test").err, "linearizable needs stressmin to run it"));
}

TEST_F(Generation, ExplainsASignatureThatItCannotUse) {
  const std::pair<std::string, std::string> cases[] = {
      {R"(method("f", &C::add))", "too few generators"},
      {R"(method("f", &C::add, 1, 2))", "more generators than parameters"},
      {R"(method("f", &C::add, "text"))", "do not fit the method's parameter"},
      {R"(method("f", &C::odd))", "cannot compare a method's result"},
      {R"(method("f", [](int) {}))", "first parameter is a reference to that class"},
      {R"(method("f", &C::add, range(0.5, 1.5)))", "range is for whole numbers"},
      {R"(method("f", [](C&) { return std::make_shared<Odd>(); }))",
       "cannot compare a method's result"},
      {R"(method("f", [](C&, char*) {}))", "taken for a buffer"},
      {R"(method("f", [](auto&, int&) {}))", "name its types"},
      {R"(method("f", &C::add, one_of(1, "2")))", "need a common type"},
      {"&C::add", "takes only method(...)"}};
  for (const auto& [part, message] : cases) {
    write("bad.cpp",
          "#include <memory>\n#include <stressmin/stressmin.hpp>\nusing namespace stressmin;\n"
          "struct Odd {}; struct C { void add(int); Odd odd(); };\n"
          "STRESS_TEST(bad) { linearizable([] { return C(); }, " +
              part + "); }");
    EXPECT_TRUE(
        contains(shell("stressmin-c++ -fsyntax-only bad.cpp 2>&1 | grep -m1 error:").out, message))
        << part;
  }
}

TEST_F(Generation, ClustersItsFailuresAndThoseOfShards) {
  const Result result =
      search("record", "bench/bench_harmless", "pool", "--runs 30000 --keep-going --json");
  EXPECT_GT(result.number("/clusters/0/size"), 10);
  EXPECT_TRUE(contains(result.text("/clusters"), R"("kind":"deadlock","methods":["borrow"])"));
  EXPECT_TRUE(
      contains(result.text("/clusters"), R"("kind":"wrong result","methods":["evict","glance"])"));

  for (const std::string shard : {"1", "2"})
    search("record", "bench/bench_harmless", "pool",
           "--runs 60000 --keep-going --shard " + shard + "/2");
  const Result merged = shell("stressmin cluster trace.shard*.bin --json");
  EXPECT_EQ(merged.status, 0);
  EXPECT_GE(merged.number("/clusters/0/size"), 2);
  const Result smallest =
      run({"stressmin", "show", merged.text("/clusters/0/smallest/trace"), "--json"});
  EXPECT_EQ(smallest.number("/calls"), merged.number("/clusters/0/smallest/calls"));
  EXPECT_TRUE(contains(shell("stressmin cluster trace.shard*.bin").out,
                       "read one from each cluster in turn"));
  EXPECT_TRUE(refuses(shell("stressmin cluster trace.bin absent.bin"), "absent.bin"));
}

}  // namespace
}  // namespace stressmin::testing
