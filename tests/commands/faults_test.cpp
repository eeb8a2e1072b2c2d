// Limits, and whatever can go wrong around a command.

#include <unistd.h>

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Unruly : public Sandbox {
 protected:
  Unruly() {
    // A copy, so that its processes can be told from those of other tests.
    std::filesystem::copy_file(build_path("tests/unruly"), directory_ / "unruly");
  }

  Result record(const std::string& test, const std::string& options = "") {
    return shell("stressmin record ./unruly --test " + test + ' ' + options);
  }

  /// With the shell functions `ours`, which lists the program's processes, and `await CONDITION`.
  Result script(const std::string& text) {
    return shell(
        R"sh(ours() { find /proc/[0-9]*/exe -maxdepth 0 -lname "$PWD/unruly" 2>/dev/null | cut -d/ -f3 | sort -n; }
        await() { for _ in {1..3000}; do eval "$1" && return; sleep 0.01; done; echo "never: $1" >&2; exit 99; }
        set -m
        )sh" +
        text);
  }

  void expect_nothing_left() {
    EXPECT_EQ(script(R"sh(await '[[ -z $(ours) ]]')sh").status, 0);
    EXPECT_EQ(shell("ls -A | grep stressmin").out, "");
  }
};

TEST_F(Unruly, TestsWithoutEndMeetALimitUnderACapOnMemory) {
  for (const auto& [test, cause] : {std::pair("spawns", "thread"),
                                    {"spawns_and_joins", "never ends"},
                                    {"loops", "was busy at unruly.cpp"},
                                    {"allocates", "heap is full"},
                                    {"prints", "watchdog"}}) {
    EXPECT_TRUE(refuses(shell(std::string("ulimit -v 1500000 -t 60; stressmin record ./unruly "
                                          "--jobs 1 --time 3s --watchdog 300ms --test ") +
                              test),
                        cause))
        << test;
  }
  EXPECT_FALSE(exists("trace.bin"));
}

TEST_F(Unruly, FailureIsFoundUnderACapOnMemoryAndWith4096Threads) {
  EXPECT_EQ(
      shell("ulimit -v 1000000 -f 50000; stressmin record ./unruly --test is_large --runs 100")
          .status,
      1);
  EXPECT_EQ(record("has_4096_threads", "--runs 1 --json").text("/threads"), "4096");
}

TEST_F(Unruly, TestThatMeddlesWithItsProcessDoesNoHarm) {
  const Result result = shell(
      "mkdir below; echo input | { stressmin run ./unruly --test meddles --runs 200 --json; cat "
      ">rest; }");
  EXPECT_EQ(result.size(), "2 threads, 2 calls, 1 preemption") << result;
  EXPECT_FALSE(contains(result.err, "did not repeat"));
  EXPECT_EQ(read("rest"), "input\n");
  EXPECT_TRUE(exists("trace.min.bin"));
}

TEST_F(Unruly, NoProcessOutlivesTheDriverOrAServer) {
  for (const std::string ending :
       {"kill -KILL $!", "kill -INT -$!", "kill -TERM $!", "kill -KILL $(ours | head -1)"}) {
    const Result result =
        script(R"sh(stressmin record ./unruly --test waits_beside_a_child --jobs 1 --time 60 &
                  await '(( $(ours | wc -l) > 2 ))'; )sh" +
               ending + "; wait $!");
    EXPECT_EQ(result.status, ending == "kill -KILL $!" ? 137 : 2) << ending << result;
    expect_nothing_left();
  }
}

TEST_F(Unruly, KilledWorkerIsNoFailureOfTheTest) {
  const Result result =
      script(R"sh(stressmin record ./unruly --test prints --jobs 1 --watchdog 60s &
      while kill -0 $! 2>/dev/null; do for p in $(ours); do [[ $(cut -d' ' -f5 /proc/$p/stat) == $p ]] || kill -KILL $p; done; sleep 0.02; done 2>/dev/null
      wait $!)sh");
  EXPECT_EQ(result.status, 2) << result;
  EXPECT_TRUE(contains(result.err, "a worker process was killed"));
  EXPECT_FALSE(exists("trace.bin"));
}

TEST_F(Unruly, SignalAtAnyMomentLeavesOnlyWholeTraces) {
  ASSERT_EQ(record("is_large").status, 1);
  const std::string input = read("trace.bin");
  for (const char* signal : {"INT", "KILL"}) {
    for (const char* delay : {"0.005", "0.03", "0.1", "0.3"}) {
      for (const char* command :
           {"minimize trace.bin", "record ./unruly --test is_large -o trace.min.bin"}) {
        const Result result = script(std::string("cp -n trace.bin trace.min.bin; stressmin ") +
                                     command + " & sleep " + delay + "; kill -" + signal +
                                     " -$!; wait; stressmin replay trace.min.bin");
        EXPECT_EQ(result.status, 1) << result;
      }
    }
  }
  EXPECT_EQ(read("trace.bin"), input);
  expect_nothing_left();
}

TEST_F(Unruly, FullDiskKeepsTheEarlierTrace) {
  write("trace.bin", "earlier");
  // The limit comes once the driver has its shared memory, which counts as a file too.
  const Result result = script(
      R"sh(stressmin record ./unruly --test leaves_a_child --jobs 1 --time 60 --coverage-html trace.bin --runs 300 &
      await '[[ -n $(ours) ]]'; prlimit --pid $! --fsize=500; wait $!)sh");
  EXPECT_EQ(result.status, 2) << result;
  EXPECT_EQ(read("trace.bin"), "earlier");
  EXPECT_TRUE(refuses(record("is_large", "-o /dev/full"), "No space left"));
  EXPECT_TRUE(refuses(shell("ulimit -f 1; stressmin record ./unruly --test is_large"), "ulimit"));
  expect_nothing_left();
}

TEST_F(Unruly, TwoSearchesShareADirectory) {
  const Result result = shell(
      R"(for seed in 1 2 3 4; do stressmin record ./unruly --test is_large --jobs 1 --seed $seed >/dev/null & done
      wait; stressmin replay trace.bin)");
  EXPECT_EQ(result.status, 1) << result;
  expect_nothing_left();
}

TEST_F(Unruly, AnotherUserReplaysAMovedTraceOfAMovedInstallation) {
  environment_["BUILD"] = build_path("");
  environment_["AS"] = ::geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups" : "";
  const Result result = shell(
      R"sh(cmake --install "$BUILD" --prefix "$PWD/tööls" >/dev/null && cp "$BUILD/tests/plain_bugs" 'a bug' &&
      mkdir 'first dir' 'zweites ü' && chmod -R a+rwX . && cd 'first dir' &&
      { $AS ../tööls/bin/stressmin record '../a bug' --watch-memory -- lost_update >&2; mv trace.bin '../zweites ü/é t.bin'; } &&
      cd '../zweites ü' && rmdir '../first dir' && $AS ../tööls/bin/stressmin minimize 'é t.bin' --json)sh");
  EXPECT_EQ(result.size(), "2 threads, 0 calls, 1 preemption") << result;
  EXPECT_TRUE(exists("zweites ü/é t.min.bin"));
}

}  // namespace
}  // namespace stressmin::testing
