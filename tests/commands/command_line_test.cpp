#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class CommandLine : public Sandbox {
 protected:
  CommandLine() { environment_["TRICKY"] = build_path("tests/tricky_checks"); }
};

TEST_F(CommandLine, NamesWhatIsWrongWithIt) {
  for (const auto& [words, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "no command given"},
           {"recrod x", "no command 'recrod'"},
           {"record", "PROGRAM is required"},
           {"record ./absent", "No such file"},
           {"record \"$TRICKY\" --frobnicate", "--frobnicate"},
           {"record \"$TRICKY\" --runs -1", "--runs needs a whole number"},
           {"record \"$TRICKY\" --jobs -1", "--jobs needs a whole number"},
           {"record \"$TRICKY\" --time soon", "--time needs a time"},
           {"record \"$TRICKY\" --strategy lucky", "choose from"},
           {"record \"$TRICKY\" --test absent", "it has fixed_total, "},
           {"record \"$TRICKY\" -o absent/trace.bin", "cannot write absent/trace.bin"},
           {"show absent.bin", "absent.bin does not exist"},
           {"replay .", "Is a directory"},
           {"minimize \"$TRICKY\"", "is not a stressmin trace"}}) {
    EXPECT_TRUE(refuses(shell("stressmin " + words), cause)) << words;
  }
  EXPECT_TRUE(contains(shell("stressmin show absent.bin --json").text("/error"), "absent.bin"));
}

TEST_F(CommandLine, HasHelpWithAnExampleForEveryCommand) {
  for (const std::string command : {"record", "minimize", "run", "replay", "show"}) {
    const Result result = shell("stressmin " + command + " --help");
    EXPECT_EQ(result.status, 0);
    EXPECT_TRUE(contains(result.out, "Example: stressmin " + command));
  }
  EXPECT_TRUE(shell("stressmin --version").out.starts_with("stressmin 0."));
}

TEST_F(CommandLine, ShowsOnlyTheOutputOfAFailingRun) {
  const Result passed = shell("stressmin record \"$TRICKY\" --test correct --runs 20");
  EXPECT_EQ(passed.status, 0);
  EXPECT_FALSE(contains(passed.out + passed.err, "only a failing run"));
  EXPECT_FALSE(exists("trace.bin"));
  EXPECT_TRUE(contains(shell("stressmin record \"$TRICKY\" --test never_passes").out,
                       "output:\n  total 20\n"));
}

TEST_F(CommandLine, StoresNoEnvironmentAndWritesWhereTheInterfaceSays) {
  environment_["SECRET_TOKEN"] = "hunter2hunter2";
  EXPECT_EQ(
      shell("stressmin record \"$TRICKY\" --test two_bugs -o 'my bug.bin' --json").text("/trace"),
      "my bug.bin");
  EXPECT_EQ(shell("tail -c +37 'my bug.bin' | zstd -d | grep -ac hunter2").out, "0\n");
  EXPECT_TRUE(
      contains(shell("stressmin minimize 'my bug.bin'").out, "stressmin replay 'my bug.min.bin'"));
  EXPECT_EQ(shell("ls -A | grep -v '^.err$' | grep -v '^.out$'").out,
            "my bug.bin\nmy bug.min.bin\n");
}

TEST_F(CommandLine, ShowNeedsNoProgramAndReplayFindsAMovedOne) {
  ASSERT_EQ(shell("cp \"$TRICKY\" a && stressmin run ./a --test two_bugs").status, 1);
  const std::string report = shell("stressmin show trace.min.bin").out;
  shell("mv a b");
  EXPECT_EQ(shell("stressmin show trace.min.bin").out, report);
  EXPECT_TRUE(refuses(shell("stressmin replay trace.min.bin"), "--program"));
  const Result replay = shell("stressmin replay trace.min.bin --program ./b");
  EXPECT_EQ(replay.status, 1);
  EXPECT_EQ(replay.out, report);
}

TEST_F(CommandLine, ReplayOnARebuiltProgramSaysWhetherItStillFails) {
  build("tests/programs/fail/half_linked_push.cpp", {"-O2"});
  ASSERT_EQ(shell("stressmin run ./test --runs 10000").status, 1);
  build("tests/programs/fail/half_linked_push.cpp", {"-O0"});
  const Result unfixed = shell("stressmin replay trace.min.bin");
  EXPECT_EQ(unfixed.status, 1);
  EXPECT_TRUE(contains(unfixed.out, "still fails"));
  build("tests/programs/fail/half_linked_push.cpp", {"-DFIXED"});
  const Result fixed = shell("stressmin replay trace.min.bin");
  EXPECT_EQ(fixed.status, 0);
  EXPECT_TRUE(contains(fixed.out, "no longer fails"));
}

TEST_F(CommandLine, OfATestProgramReportsEachTestAndReadsTheEnvironment) {
  environment_["STRESSMIN_RUNS"] = "300";
  const Result all = shell("\"$TRICKY\" --json --algorithm paper");
  EXPECT_EQ(all.status, 1);
  EXPECT_EQ(all.text("/tests/3/trace"), "two_bugs.trace.min.bin");
  EXPECT_EQ(all.text("/tests/6/outcome"), "pass");
  EXPECT_EQ(all.number("/tests/6/runs"), 300);
  EXPECT_EQ(shell("\"$TRICKY\" --test correct --runs 7 --json").number("/runs"), 7);
}

class Uncontrolled : public Sandbox {
 protected:
  Result record(const std::string& mode, const std::string& options = "--runs 20") {
    environment_["PROGRAM"] = build_path("tests/uncontrolled");
    return shell("stressmin record \"$PROGRAM\" " + options + " -- " + mode);
  }
};

TEST_F(Uncontrolled, ProgramsAreRefusedWithTheReason) {
  write("plain.c", "int main(void) { return 0; }\n");
  for (const auto& [flags, cause] : {std::pair("-static", "statically linked"),
                                     {"-fsanitize=address", "sanitizer's runtime"},
                                     {"-fsanitize=thread", "sanitizer's runtime"}}) {
    EXPECT_TRUE(refuses(shell(std::string("gcc plain.c ") + flags + " && stressmin record ./a.out"),
                        cause));
  }
  EXPECT_TRUE(
      refuses(shell("chmod +x plain.c; stressmin record ./plain.c"), "neither an ELF executable"));
  EXPECT_TRUE(refuses(shell("stressmin-cc plain.c -static"), "-static"));
  EXPECT_TRUE(refuses(shell("stressmin-cc plain.c -fsanitize=address"), "sanitizer's runtime"));
}

TEST_F(Uncontrolled, StoppingAProcessIsRefusedWithItsPlace) {
  EXPECT_TRUE(refuses(record("stop"),
                      "uncontrolled.c:35: the test stops a process of its own with SIGSTOP"));
  EXPECT_EQ(record("signal", "--json").text("/failure/message"), "killed by SIGUSR1");
}

TEST_F(Uncontrolled, ForkAndALackOfThreadsAreWarnedOf) {
  for (const auto& [mode, warning] :
       {std::pair("fork", "fork"), {"alone", "no second thread ever ran"}}) {
    const Result result = record(mode);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_TRUE(contains(result.err, warning));
  }
}

TEST_F(Uncontrolled, LoopWithoutAHookIsEndedAndPlaced) {
  EXPECT_TRUE(refuses(record("hookless", "--watchdog 300ms"), "uncontrolled.c:21: the watchdog"));
  const Result failed = record("hookless", "--watchdog 300ms --fail-on timeout --json");
  EXPECT_EQ(failed.text("/failure/kind"), "timeout");
  EXPECT_EQ(failed.text("/failure/location"), "uncontrolled.c:21");
  EXPECT_EQ(shell("stressmin replay trace.bin").status, 1);
}

TEST_F(Uncontrolled, DeathByAnySignalKeepsTheEventsAndTheOutput) {
  const Result result = record("killed", "--json");
  EXPECT_EQ(result.text("/failure/message"), "killed by SIGTERM");
  EXPECT_GE(result.number("/events"), 1);
  EXPECT_TRUE(contains(shell("stressmin replay trace.bin").out, "last words"));
}

TEST_F(Uncontrolled, TooManyThreadsAreALimitAndNoFailure) {
  EXPECT_TRUE(refuses(record("spawning"), "more than 8192 threads"));
}

TEST_F(Uncontrolled, HangBehindABusyThreadIsALimitThatNamesTheWaiter) {
  const Result result = record("heartbeat", "--time 1s");
  EXPECT_TRUE(refuses(result, "the main thread was still waiting here"));
  EXPECT_TRUE(contains(result.err, "uncontrolled.c:48"));
}

TEST_F(Uncontrolled, ReplayThatDivergesNamesTheFirstDifference) {
  ASSERT_EQ(record("file", "--runs 1000").status, 1);
  write("marker", "");
  const Result replay = shell("stressmin replay trace.bin");
  EXPECT_TRUE(refuses(replay, "diverged at event"));
  EXPECT_TRUE(contains(replay.err, "but found thread 1's yield at uncontrolled.c:22"));
  EXPECT_TRUE(refuses(shell("stressmin minimize trace.bin"), "diverged"));
}

using Building = Sandbox;

TEST_F(Building, InStepsWithLinkTimeOptimizationKeepsTheHooks) {
  environment_["SOURCE"] = source_path("tests/programs/fail/lost_update.c");
  EXPECT_EQ(shell("stressmin-cc -O2 -flto -c \"$SOURCE\" -o a.o && stressmin-cc -O2 -flto a.o && "
                  "stressmin record ./a.out --runs 500")
                .status,
            1);
  EXPECT_EQ(shell("stressmin-cc -O2 -save-temps \"$SOURCE\" && stressmin record ./a.out --runs 500")
                .status,
            1);
}

TEST_F(Building, WithStressminDisabledNeedsNoLibrary) {
  environment_["ROOT"] = source_path("");
  const Result result = shell(
      "flags=(-Wall -Wextra -Werror -DSTRESSMIN_DISABLE -DFIXED -I\"$ROOT/include\" -pthread);"
      "gcc \"${flags[@]}\" \"$ROOT/tests/programs/fail/lock_order.c\" && ./a.out &&"
      "g++ \"${flags[@]}\" \"$ROOT/examples/single_producer_queue.cpp\" && ./a.out 1");
  EXPECT_EQ(result.status, 0) << result;
}

TEST_F(Building, ASharedLibraryPutsItsStaticThreadUnderControl) {
  build("tests/fixtures/library_with_thread.cpp", {"-shared", "-fPIC"});
  write("main.cpp", "int library_status();\nint main() { return library_status(); }\n");
  const Result result = shell(
      "mv test libservice.so && stressmin-c++ main.cpp -L. -lservice -Wl,-rpath,'$ORIGIN' &&"
      "stressmin run ./a.out --runs 2000 --json");
  EXPECT_EQ(result.text("/failure/location"), "library_with_thread.cpp:22") << result;
}

TEST_F(Building, LeavesAProgramWithItsOwnMainToRunOnRealThreads) {
  for (const char* program : {"every_hook.cpp", "thread_local_destructors.cpp"}) {
    build(std::string("tests/programs/pass/") + program, {"-mcx16", "-latomic"});
    EXPECT_EQ(run({"./test"}).status, 0) << program;
  }
  write("main.cpp",
        "#include <stressmin/stressmin.hpp>\n#undef STRESS_TEST\n#define STRESS_TEST(name) int "
        "main()\n#include \"" +
            source_path("tests/programs/pass/monitor_library.cpp") + "\"\n");
  EXPECT_EQ(shell("stressmin-c++ main.cpp && ./a.out").status, 0);
}

}  // namespace
}  // namespace stressmin::testing
