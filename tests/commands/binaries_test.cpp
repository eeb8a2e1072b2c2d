// Programs that were built without stressmin.

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Binary : public Sandbox {
 protected:
  Binary() {
    environment_["STRESSMIN_KEEP_ASLR"] = "1";
    environment_["TESTS"] = build_path("tests");
    environment_["FUNCTIONS"] = source_path("tests/samples/format1_functions.toml");
  }

  Result record(const std::string& program, const std::string& options,
                const std::string& arguments) {
    return shell("stressmin record \"$TESTS/" + program + "\" --json --jobs 1 " + options + " -- " +
                 arguments);
  }

  /// Returns the report.
  std::string expect_two_threads(const Result& recorded, const std::string& kind) {
    EXPECT_EQ(recorded.text("/failure/kind"), kind) << recorded;
    EXPECT_EQ(shell("stressmin replay trace.bin --json").text("/fingerprint"),
              recorded.text("/fingerprint"));
    const Result reduced = shell("stressmin minimize trace.bin --json --jobs 1");
    EXPECT_EQ(reduced.size(), "2 threads, 0 calls, 1 preemption");
    EXPECT_EQ(reduced.text("/failure/kind"), kind);
    const Result replayed = shell("stressmin replay trace.min.bin");
    EXPECT_EQ(replayed.status, 1) << replayed;
    return replayed.out;
  }

  static void expect_clean(const Result& result) {
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.text("/races"), "[]");
  }
};

TEST_F(Binary, DeadlockAndLostWakeUpNeedNoOption) {
  for (const std::string bug : {"lock_order", "lost_wake_up"}) {
    const std::string report =
        expect_two_threads(record("plain_bugs", "--runs 1000", bug), "deadlock");
    EXPECT_TRUE(contains(report, "plain_bugs+0x"));
    EXPECT_TRUE(contains(report, ": call pthread_mutex_lock"));
    expect_clean(record("plain_bugs", "--runs 300", bug + " fixed"));
    expect_clean(record("plain_bugs", "--runs 300 --watch-memory", bug + " fixed"));
  }
}

TEST_F(Binary, UpdateIsLostWithinOneInstruction) {
  for (const std::string strategy : {"auto", "noise"}) {
    const std::string options = "--watch-memory --runs 500 --strategy " + strategy;
    const std::string report =
        expect_two_threads(record("plain_bugs", options, "lost_update"), "assertion");
    EXPECT_TRUE(contains(report, ": add qword ptr [0x"));
    EXPECT_TRUE(contains(report, "falls between thread"));
    expect_clean(record("plain_bugs", options, "lost_update fixed"));
  }
}

TEST_F(Binary, SummarySaysWhatWasNotObserved) {
  const Result plain = shell(R"(stressmin record "$TESTS/plain_bugs" --runs 20 -- lost_update)");
  EXPECT_EQ(plain.status, 0) << plain;
  EXPECT_TRUE(contains(
      plain.out, "Not observed: memory accesses and atomics in plain_bugs (see --watch-memory"));
  const Result watched = record("plain_instructions", "--watch-memory --runs 1", "none 0");
  EXPECT_EQ(watched.text("/observed/unwatched"), "[]");
  EXPECT_EQ(watched.number("/observed/watched/0/left_alone"), 1) << "the gather";
  EXPECT_GE(watched.number("/observed/watched/0/trapped"), 1);
  EXPECT_TRUE(refuses(record("plain_bugs", "--watchdog 100ms", "flags"), "with --watch-memory"));
}

TEST_F(Binary, InstructionsReportWhatTheyTouch) {
  struct Expectation {
    std::string instruction;
    std::vector<int> touched;
    std::vector<int> untouched;
  };
  std::vector<Expectation> all = {{"rep_stos", {64, 83}, {63, 84}},
                                  {"rep_none", {}, {64}},
                                  {"rep_backwards", {48, 67}, {47, 68}},
                                  {"rep_movs", {9, 73}, {10, 74}},
                                  {"repne_scas", {2}, {3}},
                                  {"repe_cmps", {2, 66}, {3, 67}},
                                  {"cmov_taken", {8, 15}, {16}},
                                  {"cmov_skipped", {}, {8}},
                                  {"vector_load", {8, 23}, {7, 24}},
                                  {"bit", {28}, {16}},
                                  {"prefetch", {}, {0}},
                                  {"trapped", {0}, {1}},
                                  {"springboard", {3}, {4}},
                                  {"memset", {3, 8}, {9}}};
  if (__builtin_cpu_supports("avx") != 0) {
    all.push_back({"vector_store", {32, 63}, {31, 64}});
    all.push_back({"masked_store", {4, 7, 24, 27}, {3, 8, 23, 28}});
  }
  for (const auto& [instruction, touched, untouched] : all) {
    for (const auto* bytes : {&touched, &untouched}) {
      for (const int byte : *bytes) {
        const Result result = record("plain_instructions", "--watch-memory --fail-on race --runs 4",
                                     instruction + ' ' + std::to_string(byte));
        EXPECT_EQ(result.has("/failure") && result.text("/failure/kind") == "race",
                  bytes == &touched)
            << instruction << ' ' << byte;
        EXPECT_EQ(result.status, bytes == &touched ? 1 : 0) << result;
      }
    }
  }
}

TEST_F(Binary, OwnStackAndThreadLocalsAreNoEvents) {
  EXPECT_LT(
      record("plain_instructions", "--watch-memory --runs 1", "private 0").number("/search/steps"),
      100);
}

TEST_F(Binary, MovesThatMayBeAtomicAreNoRace) {
  const Result flags = record("plain_bugs", "--watch-memory --fail-on race --runs 200", "flags");
  expect_clean(flags);
  EXPECT_TRUE(contains(flags.err, "--suspicions lists them"));
  EXPECT_EQ(record("plain_bugs", "--watch-memory --fail-on race --runs 200", "write_back")
                .text("/failure/kind"),
            "race");
  expect_clean(
      record("plain_bugs", "--watch-memory --fail-on race --runs 200", "write_back fixed"));
  expect_clean(record("plain_bugs", "--watch-memory --fail-on race --runs 200", "copies"));
}

TEST_F(Binary, LoopThatCountsUnseenIsNoLivelock) {
  expect_clean(record("plain_bugs", "--runs 50", "counts_unseen fixed"));
  EXPECT_EQ(record("plain_bugs", "--runs 50", "counts_unseen").text("/failure/kind"), "livelock");
}

TEST_F(Binary, RewritingKeepsControlFlowAndThePlaceOfACrash) {
  expect_clean(record("plain_bugs", "--watch-memory --runs 20", "control_flow"));
  expect_clean(record("plain_bugs", "--watch-memory --runs 2", "signal_stack fixed"));
  EXPECT_EQ(
      record("plain_bugs", "--watch-memory --runs 2", "signal_stack").text("/failure/instruction"),
      "ud2");
  const Result plain = record("plain_bugs", "--runs 100", "null_pointer");
  EXPECT_EQ(plain.text("/failure/instruction"), "inc [rdi]");
  EXPECT_EQ(record("plain_bugs", "--watch-memory --runs 100", "null_pointer").text("/failure"),
            plain.text("/failure"));
}

TEST_F(Binary, PreloadStaysOutOfChildren) {
  ASSERT_EQ(record("plain_bugs", "--runs 1 --real-files", "environment").status, 0);
  EXPECT_FALSE(contains(read("child_environment"), "LD_"));
  EXPECT_FALSE(contains(read("child_maps"), "libstressmin"));
  environment_["LD_PRELOAD"] = "libm.so.6";
  ASSERT_EQ(record("plain_bugs", "--runs 1 --real-files", "environment").status, 0);
  EXPECT_TRUE(contains(read("child_environment"), "LD_PRELOAD=libm.so.6\n"));
}

TEST_F(Binary, PrebuiltLibraryIsWatchedInsideAnInstrumentedTest) {
  EXPECT_EQ(record("uses_counter", "--runs 100", "").status, 0);
  const std::string report = expect_two_threads(
      record("uses_counter", "--watch-library counter --runs 500", ""), "assertion");
  EXPECT_TRUE(contains(report, "libcounter.so+0x"));
  EXPECT_TRUE(
      refuses(record("uses_counter", "--watch-library other", ""), "choose from libcounter.so"));
  EXPECT_TRUE(refuses(record("uses_counter", "--watch-library libc", ""), "cannot be watched"));
}

TEST_F(Binary, LibraryIsWatchedEachTimeThatItIsOpened) {
  const std::string library = R"( "$TESTS/libcounter.so")";
  EXPECT_TRUE(
      contains(record("plain_host", "--runs 20", library).text("/observed/unwatched"), "dlopen"));
  expect_two_threads(record("plain_host", "--watch-library counter --runs 200", library),
                     "assertion");
  EXPECT_TRUE(contains(record("plain_host", "--watch-library other --runs 1", library).err,
                       "never opened other"));
}

TEST_F(Binary, OpenMpWorksWithItsLibraryWatched) {
  write("sum.c", R"(int total;
      int main(void) {
      #pragma omp parallel for num_threads(3)
        for (int i = 0; i < 3; ++i) {
      #pragma omp critical
          total += 2;
        }
        return total != 6;
      })");
  expect_clean(
      shell("gcc -O2 -fopenmp sum.c && OMP_WAIT_POLICY=passive stressmin record ./a.out "
            "--watch-memory --watch-library gomp --runs 100 --json"));
}

TEST_F(Binary, UnoptimizedAndClangCodeRaiseNoAlarm) {
  environment_["SOURCE"] = source_path("tests/fixtures/plain/locks.c");
  for (const std::string compiler : {"gcc -O0", "clang -O2"}) {
    expect_clean(shell(
        compiler +
        R"( -pthread "$SOURCE" && stressmin record ./a.out --watch-memory --runs 200 --json)"));
  }
}

TEST_F(Binary, DeclaringABrokenLockDoesNotHideIt) {
  const Result result =
      record("plain_primitives",
             "--watch-memory --set functions.acquire=take_badly,functions.release=give --runs 2000",
             "broken");
  EXPECT_EQ(result.text("/failure/kind"), "assertion") << result;
}

TEST_F(Binary, DeclaredSpinLocksDeadlockAndGuard) {
  const std::string options = R"(--settings "$FUNCTIONS" --suspicions --runs 200)";
  const Result crossed = record("plain_primitives", options, "crossed");
  EXPECT_EQ(crossed.text("/suspicions/0/detector"), "GoodLock");
  EXPECT_TRUE(
      contains(expect_two_threads(crossed, "deadlock"), "waits for locks+4, held by thread"));

  EXPECT_TRUE(
      contains(record("plain_primitives", "--watch-memory --suspicions --runs 200", "ordered").out,
               "Eraser"));
  const Result declared = record("plain_primitives", options + " --watch-memory", "ordered");
  expect_clean(declared);
  EXPECT_FALSE(declared.has("/suspicions"));
  for (const char* program : {"ordered", "inlined", "signal"}) {
    expect_clean(record("plain_primitives", options, program));
    expect_clean(record("plain_primitives", options + " --watch-memory", program));
  }
}

TEST_F(Binary, ReturnsAreSeenThroughTailJumpsAndShownCallsAppear) {
  // Were the return of `enter` missed, the race after it would count as part of the primitive.
  const Result careless = record(
      "plain_primitives", R"(--settings "$FUNCTIONS" --watch-memory --fail-on race)", "careless");
  EXPECT_EQ(careless.text("/failure/kind"), "race") << careless;
  EXPECT_TRUE(contains(shell("stressmin minimize trace.bin").out, "deposit(1, 3)"));
  EXPECT_TRUE(refuses(record("plain_primitives", "--set functions.acquire=missing", "ordered"),
                      "no function 'missing'"));
  EXPECT_TRUE(refuses(record("plain_primitives", "--set functions.acquire=take:7", "ordered"),
                      "from 0 to 6"));
}

TEST_F(Binary, StrippedFunctionsGoByTheirOffsets) {
  const Result result = shell(R"sh(strip "$TESTS/plain_primitives" -o stripped
      at() { nm "$TESTS/plain_primitives" | sed -n "s/^0*\(.*\) T $1$/0x\1/p"; }
      stressmin record ./stripped --json --set "functions.acquire=$(at take):2,functions.release=stripped+$(at give)" -- crossed)sh");
  EXPECT_EQ(result.text("/failure/kind"), "deadlock") << result;
}

TEST_F(Binary, DebuggerStopsAtTheInstruction) {
  ASSERT_EQ(record("plain_bugs", "--watch-memory --runs 500", "lost_update").status, 1);
  const Result result = shell(
      "stressmin minimize trace.bin >/dev/null; stressmin replay trace.min.bin --gdb -- -batch -ex "
      "'x/i $pc - 1' -ex c -ex c -ex c");
  EXPECT_TRUE(contains(result.out, "critical: thread"));
  EXPECT_TRUE(contains(result.out, "The run ends here: check failed"));
}

TEST_F(Binary, WhatCannotBePreloadedIsRefused) {
  const Result made = shell(
      R"(cp "$TESTS/plain_bugs" setuid && chmod u+s setuid &&
      echo 'void _start(){}' | gcc -x c - -m32 -nostdlib -o narrow)");
  ASSERT_EQ(made.status, 0) << made;
  EXPECT_TRUE(refuses(shell("stressmin record ./setuid"), "setuid"));
  EXPECT_TRUE(refuses(shell("stressmin record ./narrow"), "32-bit"));
  EXPECT_TRUE(
      contains(shell("stressmin record env --runs 1 -- true").err, "leaves stressmin's control"));
}

TEST_F(Binary, DebianToolsGiveTheRightOutputUnderEachSchedule) {
  struct Tool {
    std::string name;
    std::string input;
    std::string arguments;
  };
  for (const auto& [name, input, arguments] :
       std::vector<Tool>{{"xz", "seq 8000", "-T4 -0 --block-size=8000 -c in"},
                         {"zstd", "seq 250000", "-T4 -1 -B524288 -c in"},
                         {"pigz", "seq 30000", "-p4 -b32 -1 -n -c in"},
                         {"sort", "yes $'b\\na' | head -140000", "--parallel=4 in"}}) {
    environment_["TOOL"] = name;
    environment_["RUNS"] = std::to_string(20 * last_seed());
    environment_["INPUT"] = input;
    environment_["ARGUMENTS"] = arguments;
    const Result result =
        shell(R"(export LC_ALL=C; eval "$INPUT" >in; $TOOL $ARGUMENTS >once; rm -f results
        LD_PRELOAD="$TESTS/libkeeps_output.so" stressmin record $TOOL --real-files --runs $RUNS --jobs 1 --json -- $ARGUMENTS 3>>results &&
          cat $(yes once | head -$RUNS) | cmp - results >&2)");
    expect_clean(result);
    EXPECT_EQ(result.err, "") << name;
    EXPECT_GT(result.number("/search/behaviours"), 1) << name;
  }
}

TEST_F(Binary, DebianToolsWorkWithTheirMemoryWatched) {
  const Result result = shell(R"(set -e; seq 15000 >in
      stressmin record pigz --watch-memory --fail-on race --runs 20 --jobs 1 --real-files -- -p4 -b32 -1 -k -f in
      stressmin record zstd --watch-memory --runs 1 --real-files -- -T4 -1 -q -f in
      stressmin record xz --watch-memory --watch-library lzma --runs 1 --real-files -- -T4 -0 --block-size=30000 -k -f in
      gzip -dc in.gz | cmp - in; zstd -dc in.zst | cmp - in; xz -dc in.xz | cmp - in)");
  EXPECT_EQ(result.status, 0) << result;
}

}  // namespace
}  // namespace stressmin::testing
