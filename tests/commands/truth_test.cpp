// Long, waiting and unmarked tests, on which a wrong guess would give a false answer. Each is tried
// with one seed, or with as many as STRESSMIN_SEEDS says.

#include <algorithm>
#include <cctype>
#include <functional>

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Truth : public Sandbox {
 protected:
  /// Builds ./test, and ./fixed if the program has a twin.
  void prepare(const std::string& name, bool has_twin = false) {
    source_ = "tests/programs/truth/" + name;
    if (has_twin) {
      build(source_, {"-DFIXED"});
      std::filesystem::rename(directory_ / "test", directory_ / "fixed");
    }
    build(source_, {"-Wl,--as-needed", "-latomic"});
  }

  /// Shows `check` the result of `stressmin run ./test` with each seed.
  void run_each_seed(const std::string& options, const std::function<void(const Result&)>& check,
                     int first_seed = 1) {
    for (int seed = first_seed; seed < first_seed + last_seed(); ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      check(shell("rm -f *.bin; stressmin run ./test --json --seed " + std::to_string(seed) + ' ' +
                  options));
    }
  }

  void expect_true_reduction(const Result& result, long preemptions, const std::string& cause) {
    ASSERT_EQ(result.status, 1) << result;
    EXPECT_EQ(result.number("/preemptions"), preemptions);
    EXPECT_EQ(result.text("/schedule_dependent"), "true");
    EXPECT_TRUE(contains(result.text("/cause"), cause));
    EXPECT_TRUE(names_critical_lines(result, source_));
    EXPECT_EQ(shell("stressmin replay trace.min.bin --json").text("/fingerprint"),
              result.text("/fingerprint"));
    if (!exists("fixed")) return;
    const Result fixed = shell("stressmin replay trace.min.bin --program fixed");
    EXPECT_EQ(fixed.status, 0) << fixed;
    EXPECT_TRUE(contains(fixed.out, "no longer fails"));
  }

  std::string source_;
};

struct Correct {
  std::string name;
  std::string options;
};

void PrintTo(const Correct& each, std::ostream* out) { *out << each.name; }

class CorrectLongProgram : public Truth, public ::testing::WithParamInterface<Correct> {};

TEST_P(CorrectLongProgram, Passes) {
  prepare(GetParam().name);
  run_each_seed(GetParam().options, [](const Result& result) {
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_GT(result.number("/search/runs"), result.number("/search/cut_runs"));
    EXPECT_EQ(result.err, "");
  });
}

INSTANTIATE_TEST_SUITE_P(, CorrectLongProgram,
                         ::testing::Values(Correct{"atomic128_low_half.c", "--runs 20"},
                                           Correct{"counted_spin.c", "--runs 500"},
                                           Correct{"drand48_loop.c", "--runs 20"},
                                           Correct{"getline_loop.cpp", "--runs 20"},
                                           Correct{"polled_deadline.cpp", "--runs 20"},
                                           Correct{"timed_stress.cpp", "--runs 24"},
                                           Correct{"timed_turns.cpp", "--runs 40"},
                                           Correct{"timeouts_around_work.cpp", "--runs 20"},
                                           Correct{"until_every_worker.c", "--runs 1000"}),
                         [](const auto& each) {
                           return each.param.name.substr(0, each.param.name.find('.'));
                         });

TEST_F(Truth, NoStrategyStarvesAProducerOrAWaiter) {
  for (const char* name : {"counted_spin.c", "until_every_worker.c"}) {
    prepare(name);
    for (const std::string strategy :
         {"random", "pct", "pos", "urw", "hold", "feedback", "noise"}) {
      const Result result =
          shell("stressmin record ./test --runs 60 --json --strategy " + strategy);
      EXPECT_EQ(result.status, 0) << name << ' ' << strategy << ": " << result;
      EXPECT_LT(result.number("/search/steps"), 60 * 1'000'000) << name << ' ' << strategy;
    }
  }
}

TEST_F(Truth, SwitchesThatNothingForcesArePreemptions) {
  prepare("aba_without_waits.cpp");
  run_each_seed("--runs 5000", [&](const Result& result) {
    EXPECT_TRUE(names_critical_lines(result, source_));
    EXPECT_GE(result.number("/preemptions"), 1) << result;
    EXPECT_GE(result.number("/switches"), result.number("/preemptions"));
    EXPECT_LE(result.number("/switches"), 12);
  });
}

TEST_F(Truth, LongFixedTotalKeepsItsThreadsAndOnePreemption) {
  prepare("long_fixed_total.cpp", true);
  run_each_seed("--runs 20", [&](const Result& result) {
    expect_true_reduction(result, 1, "store of counter");
    EXPECT_EQ(result.number("/threads"), 4);
    EXPECT_GT(result.number("/search/cut_runs"), 0);
    EXPECT_EQ(result.text("/holds/0/location"), result.text("/critical/2/location"));
    EXPECT_EQ(result.text("/holds/0/thread"), result.text("/critical/2/thread"));
    EXPECT_EQ(result.number("/holds/0/arrival"), 1);
    EXPECT_FALSE(result.has("/holds/1"));
  });
}

TEST_F(Truth, LongTraceIsShownWithoutItsProgramAndSaysWhatItLacks) {
  prepare("long_fixed_total.cpp");
  const Result found = shell("stressmin run ./test --runs 20 --json -- 300000");
  ASSERT_EQ(found.status, 1) << found;
  EXPECT_LT(read("trace.min.bin").size(), static_cast<std::size_t>(found.number("/events") / 10));
  const Result debugged = shell(
      "stressmin replay trace.min.bin --gdb -- -batch -ex continue -ex continue -ex continue");
  EXPECT_TRUE(contains(debugged.out, ", critical: thread 2: store counter"));
  EXPECT_TRUE(contains(debugged.out, "The run ends here"));
  std::filesystem::remove(directory_ / "test");
  EXPECT_TRUE(contains(shell("stressmin show trace.min.bin").out, "holds only"));
  const Result events = shell("stressmin show trace.min.bin --format events | tail -1 | cut -f 1");
  EXPECT_EQ(events.out, found.text("/events") + '\n');
  EXPECT_TRUE(contains(events.err, "holds only"));
}

TEST_F(Truth, FailureInTheFirstOfManyRoundsIsALostUpdate) {
  prepare("many_rounds.c");
  run_each_seed("--runs 20", [&](const Result& result) {
    expect_true_reduction(result, 1, "store of counter");
  });
}

TEST_F(Truth, DeadlockEarlyInALongTestHasItsCause) {
  prepare("crossed_locks_long.cpp", true);
  run_each_seed("--runs 20",
                [&](const Result& result) { expect_true_reduction(result, 1, "lock of right"); });
}

TEST_F(Truth, LongPrologueIsRemoved) {
  prepare("long_prologue.cpp", true);
  run_each_seed("--runs 20", [&](const Result& result) {
    expect_true_reduction(result, 1, "lock of right");
    EXPECT_EQ(result.number("/threads"), 2);
  });
}

/// About one hold in a hundred fails here, and one seed in four ends at two or three preemptions.
TEST_F(Truth, RandomMixComesDownToOneSwitch) {
  prepare("random_mix.cpp");
  run_each_seed(
      "--runs 2000",
      [&](const Result& result) { expect_true_reduction(result, 1, "Check then act"); }, 3);
}

TEST_F(Truth, LoopsThatYieldUntilAnotherThreadActsAreWaits) {
  prepare("yielding_thieves.cpp", true);
  run_each_seed("--runs 200", [&](const Result& result) {
    expect_true_reduction(result, 1, "store of total");
    EXPECT_LT(result.number("/events"), 100'000);
  });
}

TEST_F(Truth, LongTestWithCallsStillShrinksToTwo) {
  prepare("long_marked.cpp", true);
  run_each_seed("--runs 20", [&](const Result& result) {
    expect_true_reduction(result, 1, "store of count");
    EXPECT_EQ(result.size(), "2 threads, 2 calls, 1 preemption");
  });
}

TEST_F(Truth, SomeRunsOfATimedTestDoMuchWork) {
  prepare("timed_overflow.cpp");
  run_each_seed("--runs 200", [](const Result& result) {
    EXPECT_EQ(result.text("/failure/message"), "ticket > last") << result;
  });
}

TEST_F(Truth, ScanOfSeveralFlagsIsALivelock) {
  prepare("scan_livelock.cpp", true);
  run_each_seed("--runs 1000", [&](const Result& result) {
    EXPECT_EQ(result.text("/failure/kind"), "livelock") << result;
    EXPECT_TRUE(names_critical_lines(result, source_));
    EXPECT_EQ(shell("stressmin replay trace.min.bin --program fixed").status, 0);
  });
  build("tests/programs/truth/scan_livelock.cpp", {"-DWORKERS=1000"});
  EXPECT_EQ(shell("stressmin record ./test --runs 100 --json").text("/failure/kind"), "livelock");
}

TEST_F(Truth, FiniteLoopHidesNoSchedule) {
  prepare("bug_behind_a_search.cpp", true);
  run_each_seed("--runs 300",
                [&](const Result& result) { expect_true_reduction(result, 1, "version"); });
  EXPECT_EQ(shell("stressmin record ./test --strategy dfs --preemptions 1 --runs 100000").status,
            1);
}

TEST_F(Truth, ThreadThatSetsThingsUpIsNotRemoved) {
  prepare("thread_that_sets_up.cpp", true);
  run_each_seed("--runs 1000", [&](const Result& result) {
    expect_true_reduction(result, 0, "thread 2's store of config");
  });
}

TEST_F(Truth, CheckThatSharesAHelperStaysTheSameCheck) {
  prepare("shared_check.c", true);
  run_each_seed("--runs 1000", [&](const Result& result) {
    expect_true_reduction(result, 1, "store of count");
    EXPECT_TRUE(contains(shell("stressmin show trace.min.bin").out, "failed: count"));
  });
}

TEST_F(Truth, SavedFailureDoesNotFailTheFixedTest) {
  prepare("fix_adds_a_check.cpp", true);
  ASSERT_TRUE(names_critical_lines(shell("./test --runs 1000 --json"), source_));
  const std::string saved = read("count.trace.min.bin");
  const Result fixed = shell("mv fixed test && ./test --runs 200");
  EXPECT_EQ(fixed.status, 0) << fixed;
  EXPECT_EQ(read("count.trace.min.bin"), saved);
}

TEST_F(Truth, RebuiltLibraryIsARebuiltProgram) {
  write("add.c",
        "void add(_Atomic int* n) {\n#ifdef FIXED\n++*n;\n#else\n*n = *n + 1;\n#endif\n}\n");
  write("main.c", R"(
    #include <assert.h>
    #include <pthread.h>
    void add(_Atomic int*);
    _Atomic int count;
    void* work(void* unused) { add(&count); return unused; }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, work, 0);
      work(0);
      pthread_join(thread, 0);
      assert(count == 2);
    })");
  const std::string library = "stressmin-cc -shared -fPIC add.c -o libadd.so ";
  ASSERT_EQ(
      shell(
          library +
          R"(&& stressmin-cc main.c -L. -ladd -Wl,-rpath,'$ORIGIN' -o test && stressmin run ./test --runs 1000)")
          .status,
      1);
  EXPECT_TRUE(
      contains(shell(library + "-O2 && stressmin replay trace.min.bin").out, "still fails"));
  const Result fixed = shell(library + "-DFIXED && stressmin replay trace.min.bin");
  EXPECT_EQ(fixed.status, 0) << fixed;
  EXPECT_TRUE(contains(fixed.out, "no longer fails"));
}

TEST_F(Truth, RebuildThatFixesNothingStillFails) {
  prepare("ring_buffer.cpp", true);
  std::filesystem::rename(directory_ / "test", directory_ / "other");
  build("tests/programs/truth/ring_buffer.cpp", {"-O0"});
  run_each_seed("--runs 100", [&](const Result& result) {
    expect_true_reduction(result, 1, "write of ring.slots_");
    const Result rebuilt = shell("stressmin replay trace.min.bin --program other");
    EXPECT_EQ(rebuilt.status, 1) << rebuilt;
    EXPECT_TRUE(contains(rebuilt.out, "still fails"));
  });
}

TEST_F(Truth, SmallerTraceIsNeverReplaced) {
  const std::string found =
      shell("stressmin run " + build_path("examples/lottery") + " --runs 100 --json").size();
  const std::string saved = read("trace.min.bin");
  const Result again = shell("stressmin minimize trace.bin --runs 1 --json");
  EXPECT_EQ(again.size(), found);
  EXPECT_TRUE(contains(again.err, "holds a smaller trace"));
  EXPECT_EQ(read("trace.min.bin"), saved);
}

TEST_F(Truth, ExhaustiveSearchMissesNoKindOfChoice) {
  for (const char* name :
       {"dfs_heap_policy.c", "dfs_wide_access.c", "futex_wakes_two.c", "thread_after_main.c"}) {
    prepare(name);
    for (int seed = 1; seed <= std::max(last_seed(), 4); ++seed) {
      const Result result = shell("stressmin record ./test --strategy dfs --runs 100000 --seed " +
                                  std::to_string(seed));
      EXPECT_EQ(result.status, 1) << name << ' ' << seed << ": " << result;
    }
  }
}

TEST_F(Truth, ThreadsRunAfterMainHasReturned) {
  prepare("thread_after_main.c");
  run_each_seed("--runs 100", [](const Result& result) {
    EXPECT_EQ(result.size(), "1 thread, 0 calls, 1 preemption") << result;
  });
}

TEST_F(Truth, FullHeapIsALimit) {
  prepare("beyond_the_heap.c");
  EXPECT_TRUE(refuses(shell("stressmin run ./test"), "heap is full"));
}

TEST_F(Truth, RunThatNeverEndsIsNamedAndKeepsItsRaces) {
  prepare("endless_race.c");
  const Result result = shell("stressmin record ./test --time 2s --json");
  EXPECT_TRUE(refuses(result, "was busy at endless_race.c:7"));
  EXPECT_EQ(result.text("/races/0/events/0/object"), "turns");
}

TEST_F(Truth, MinimizingThatIsStoppedInARunWritesTheBestSoFar) {
  prepare("long_fixed_total.cpp");
  ASSERT_EQ(shell("stressmin record ./test --runs 20 -- 1000000").status, 1);
  // The second command has its signal twice, as it has from coreutils' timeout.
  for (const char* command :
       {"stressmin minimize trace.bin --json --time 10ms",
        "set -m; stressmin minimize trace.bin --json & until grep -qs . /proc/$!/task/$!/children; "
        "do :; done;"
        "kill -TERM $!; kill -TERM $!; wait $!",
        "stressmin run ./test --runs 20 --minimize-time 10ms --json -- 1000000"}) {
    const Result result = shell(std::string("rm -f trace.min.bin; ") + command);
    EXPECT_TRUE(contains(result.text("/notes"), "stopped early")) << result;
    EXPECT_EQ(shell("stressmin replay trace.min.bin").status, 1);
  }
}

TEST_F(Truth, TestsThatWouldNeverRunAreNoSilentPass) {
  const std::string test = "#include <stressmin/stressmin.hpp>\nSTRESS_TEST(twice) {}\n";
  write("a.cpp", test);
  write("b.cpp", test);
  EXPECT_TRUE(refuses(shell("stressmin-c++ a.cpp b.cpp -o test && ./test"),
                      "more than one STRESS_TEST(twice)"));
  const Result shard =
      shell("stressmin record " + build_path("examples/lottery_fixed") + " --runs 2 --shard 3/3");
  EXPECT_TRUE(contains(shard.err, "shard 3/3 has none of the runs"));
}

TEST_F(Truth, MethodThatEndsItsThreadIsRefused) {
  write("quits.cpp", R"(
    #include <pthread.h>
    #include <stressmin/stressmin.hpp>
    struct Quitter { void quit() { pthread_exit(nullptr); } };
    STRESS_TEST(quits) {
      stressmin::linearizable([] { return Quitter(); }, stressmin::method("quit", &Quitter::quit));
    })");
  EXPECT_TRUE(refuses(shell("stressmin-c++ quits.cpp -o test && ./test --runs 200"),
                      "the method quit ends its own thread"));
}

class Twin : public Truth, public ::testing::WithParamInterface<std::string> {};

TEST_P(Twin, NoLongerFailsOnTheMinimizedTrace) {
  const bool is_hard_bug = std::isdigit(GetParam().back()) != 0;
  const std::string program = build_path("bench/bench_" + (is_hard_bug ? "hard_bugs" : GetParam()));
  const Result found = shell("stressmin run " + program + " --runs 100000 --json " +
                             (is_hard_bug ? "--test " + GetParam() : "-- 1000"));
  ASSERT_EQ(found.status, 1) << found;
  EXPECT_TRUE(is_hard_bug || found.number("/preemptions") == 1) << found;
  const Result fixed = shell("stressmin replay trace.min.bin --program " + program + "_fixed");
  EXPECT_TRUE(contains(fixed.out, "no longer fails")) << fixed;
}

INSTANTIATE_TEST_SUITE_P(OfTheBenchmarks, Twin,
                         ::testing::Values("clock", "fixed_total", "producers", "random_mix",
                                           "rounds", "stop_flag", "lost_wake_up_10", "stop_flag_10",
                                           "two_stage_10", "two_variables_10", "work_stealing_2",
                                           "wrong_lock_10"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace stressmin::testing
