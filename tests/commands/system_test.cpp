// Programs that use the operating system. Those in tests/programs/system are correct unless they
// say how they fail, and a correct one must print in every run what it prints natively.

#include <filesystem>

#include "os/files.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

constexpr int kRunsOfASystemProgram = 60;

Words system_programs() {
  Words names;
  for (const auto& entry :
       std::filesystem::directory_iterator(source_path("tests/programs/system"))) {
    const std::string extension = entry.path().extension();
    if (extension == ".c" || extension == ".cpp") names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

class System : public Sandbox {
 protected:
  System() { environment_["TESTS"] = build_path("tests"); }

  /// Builds ./test from this C text, with every common header before it.
  void build_text(const std::string& text) {
    std::string source = "#define _GNU_SOURCE\n";
    for (const char* header : {"assert", "arpa/inet", "fcntl", "pthread", "signal", "stdio",
                               "stdlib", "sys/mman", "sys/sem", "sys/stat", "sys/wait", "unistd"})
      source.append("#include <").append(header).append(".h>\n");
    write("test.c", source +
                        "static int count;\nstatic void* add(void* p) { ++count; return p; }\n"
                        "static void race(void) { pthread_t t; pthread_create(&t, 0, add, 0); "
                        "add(0); pthread_join(t, 0); }\n#line 1\n" +
                        text);
    const Result built = shell("stressmin-cc -w test.c -o test");
    ASSERT_EQ(built.status, 0) << built;
  }
};

class SystemProgram : public System, public ::testing::WithParamInterface<std::string> {
 protected:
  [[nodiscard]] std::string wanted(const std::string& key) const {
    return comment_in(read_file(source_path(source_)), key);
  }

  void expect_failure() {
    const Result found = shell("stressmin run ./test --json --runs 2000 --minimize-time 200ms " +
                               std::string(wanted("fails") == "race" ? "--fail-on race" : ""));
    ASSERT_EQ(found.status, 1) << found;
    EXPECT_EQ(found.text("/failure/kind"), wanted("fails"));
    EXPECT_EQ(shell("stressmin replay trace.min.bin --json").text("/fingerprint"),
              found.text("/fingerprint"));
  }

  std::string source_ = "tests/programs/system/" + GetParam();
};

TEST_P(SystemProgram, DoesWhatItDoesNatively) {
  if (GetParam() == "dlopen_constructor.c") {
    build(source_, {"-DPLUGIN", "-shared", "-fPIC"});
    std::filesystem::rename(directory_ / "test", directory_ / "plugin.so");
  }
  build(source_, {"-O1", "-w", wanted("libraries").empty() ? "-g" : wanted("libraries")});
  if (!wanted("fails").empty()) return expect_failure();

  const std::string prepare =
      "rm -rf old new; mkdir -p old/deep; printf A >old/a; printf B >old/deep/b; touch results; ";
  const std::string list_files = "ls -R; cat old/a old/deep/b";
  const Result native = shell(prepare + "./test");
  ASSERT_EQ(native.status, 0) << native;
  const std::string files = shell(prepare + list_files).out;

  const Result result = shell(
      "set -o pipefail; { LD_PRELOAD=$TESTS/libkeeps_output.so stressmin record ./test --jobs 1 "
      "--json --runs " +
      std::to_string(kRunsOfASystemProgram) + ' ' + wanted("options") +
      " 3>&1 >&4 4>&- | cat >results; } 4>&1");
  ASSERT_EQ(result.status, 0) << result;
  std::string expected;
  for (long run = 0; run < result.number("/runs"); ++run) expected += native.out;
  EXPECT_GE(result.number("/runs"), kRunsOfASystemProgram);
  EXPECT_EQ(read("results"), expected);
  EXPECT_EQ(shell(list_files).out, files);
  EXPECT_EQ(result.text("/races"), "[]");
  std::istringstream warnings(result.err);
  for (std::string line; std::getline(warnings, line);) {
    if (!contains(line, "no second thread")) {
      EXPECT_TRUE(!wanted("warns").empty() && contains(line, wanted("warns"))) << line;
    }
  }
  EXPECT_TRUE(contains(result.err, wanted("warns")));
}

INSTANTIATE_TEST_SUITE_P(, SystemProgram, ::testing::ValuesIn(system_programs()),
                         [](const auto& each) {
                           return each.param.substr(0, each.param.find('.'));
                         });

TEST_F(System, FailureThatALeftoverChangesNamesItAndPrivateFilesFindIt) {
  build("tests/fixtures/leftover_file.c");
  const Result result = shell("stressmin run ./test --runs 1000 --jobs 1 --real-files");
  EXPECT_TRUE(refuses(result, "/testdb behind"));
  EXPECT_TRUE(contains(result.err, "counter == 2"));
  EXPECT_TRUE(contains(result.err, "first differ at event"));

  const Result found = shell("rmdir testdb; stressmin run ./test --runs 1000 --json");
  EXPECT_EQ(found.text("/failure/message"), "counter == 2") << found;
  EXPECT_EQ(shell("stressmin replay trace.min.bin").status, 1);
  EXPECT_FALSE(exists("testdb"));
}

TEST_F(System, HarmlessLeftoverDoesNotHideAFailure) {
  build_text(R"(int main(void) { fclose(fopen("log", "w")); race(); assert(count == 2); })");
  EXPECT_EQ(shell("stressmin run ./test --runs 1000 --real-files --json").text("/failure/message"),
            "count == 2");
}

TEST_F(System, FailureThatDoesNotRepeatIsNamedWithTheFirstDifference) {
  build_text(R"(int main(void) { int* runs = mmap(0, 1, 3, MAP_SHARED, open("runs", O_RDWR), 0);
      if (++*runs % 3 == 0) sched_yield();
      assert(*runs % 3 != 0); })");
  const Result result =
      shell("head -c 4 /dev/zero >runs; stressmin record ./test --runs 10 --jobs 1 --real-files");
  EXPECT_EQ(result.status, 2);
  EXPECT_TRUE(contains(result.err, "failed once (assertion at test.c:3"));
  EXPECT_TRUE(contains(
      result.err, "first differ at event 1, where one has the main thread's yield at test.c:2"));
}

TEST_F(System, RunsInParallelBindTheSamePort) {
  build("tests/programs/system/sockets.c", {"-w"});
  for (const std::string options : {"", "--private-files --real-network"}) {
    const Result result = shell("stressmin record ./test --jobs 4 --runs 200 " + options);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.err, "");
  }
}

TEST_F(System, UnknownAndBlockingCallsAreNamed) {
  build_text(R"(int main(int argc, char** argv) { race(); struct sembuf take = {0, -1};
      if (argc > 1) semop(semget(IPC_PRIVATE, 1, 0600), &take, 1); else semget(1, 0, 0); })");
  EXPECT_TRUE(contains(shell("stressmin record ./test --runs 5").err,
                       "the system call semget, which is not controlled"));
  const Result blocked = shell("stressmin record ./test --jobs 1 --watchdog 200ms -- blocks");
  EXPECT_TRUE(refuses(blocked, "test.c:2: the watchdog ended a run: the system call sem"));
  EXPECT_TRUE(contains(blocked.err, "op blocked for 200 ms"));
}

TEST_F(System, ConnectionToAnotherProgramIsNamed) {
  build_text(
      R"(int main(int argc, char** argv) { struct sockaddr_in at = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}}; socklen_t size = sizeof at;
      int s = socket(AF_INET, SOCK_STREAM, 0);
      if (argc > 1) { at.sin_port = atoi(argv[1]); race(); return connect(s, &at, size); }
      bind(s, &at, size); listen(s, 100); getsockname(s, &at, &size);
      char command[99]; sprintf(command, "stressmin record ./test --real-network --runs 5 -- %d", at.sin_port); return system(command) != 0; })");
  const Result result = shell("./test");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_TRUE(contains(result.err, "an address that it has not bound itself"));
}

TEST_F(System, EachChildOfARunnerIsSearchedThroughExecAndAShell) {
  build_text(
      R"(int main(int argc, char** argv) { if (argc > 1) { race(); assert(count == 2 || *argv[1] == 'p'); return 0; }
      int status; if (fork() == 0) execl(argv[0], argv[0], "passes", NULL);
      wait(&status); return status != 0 || system("./test fails; exit $?") != 0; })");
  const Result found = shell("stressmin run ./test --runs 100 --json");
  EXPECT_EQ(found.text("/failure/location"), "test.c:1") << found;
  EXPECT_EQ(found.size(), "1 thread, 0 calls, 1 preemption");
  EXPECT_TRUE(
      contains(shell("stressmin replay trace.min.bin").out, "test (child 3): check failed"));
  EXPECT_TRUE(contains(shell("stressmin replay trace.min.bin --gdb").err, "cannot follow a child"));
}

TEST_F(System, ChildThatARunnerKillsForItsTimeoutIsADeadlock) {
  build_text(
      R"(static void* hang(void* p) { pause(); } static pid_t child; static void end(int s) { kill(child, SIGKILL); }
      int main(void) { if ((child = fork()) == 0) { pthread_t t; pthread_create(&t, 0, hang, 0); pthread_join(t, 0); }
      signal(SIGALRM, end); alarm(4); int status; wait(&status); return status != 0; })");
  EXPECT_EQ(shell("stressmin record ./test --runs 20 --json").text("/failure/message"),
            "thread 1 at test.c:1 waits for a signal");
}

TEST_F(System, AlarmThatGuardsAgainstAHangDoesNotHideIt) {
  build_text(
      "int main(void) { alarm(30); race(); pthread_mutex_t m = {0}; pthread_mutex_lock(&m); if "
      "(count < 2) pthread_mutex_lock(&m); }");
  EXPECT_EQ(shell("stressmin record ./test --runs 1000 --json").text("/failure/kind"), "deadlock");
}

TEST_F(System, ThreadThatGetsASignalForTheProcessIsAChoice) {
  build_text(R"(static _Atomic int taker, done; static void note(int s) { taker = gettid(); }
      static void* idle(void* p) { while (!done) usleep(10); }
      int main(void) { signal(SIGUSR1, note); pthread_t t; pthread_create(&t, 0, idle, 0);
      kill(getpid(), SIGUSR1); while (!taker) usleep(10); assert(taker == getpid()); done = 1; pthread_join(t, 0); })");
  const Result found = shell("stressmin run ./test --runs 100 --strategy dfs");
  EXPECT_TRUE(contains(found.out, "SIGUSR1 to thread 1")) << found;
}

TEST_F(System, FailureThatARefusedChangeMayHaveCausedIsNotReported) {
  build_text(R"(int main(void) { race(); assert(chmod("/dev/null", 0666) == 0); })");
  EXPECT_TRUE(refuses(shell("stressmin record ./test --runs 5"),
                      "what the test does to /dev/null cannot be kept private"));
}

TEST_F(System, DeathTestsPass) {
  const Result result = shell(
      "stressmin record \"$TESTS/gtest_suite\" --runs 10 -- '--gtest_filter=*DeathTest*' "
      "");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_TRUE(contains(result.err, "another process"));
}

TEST_F(System, KernelThatCannotTrapIsNamedAndStillHasDescriptors) {
  build("tests/programs/fail/pipe_wake_lost.c");
  const Result result = shell("\"$TESTS/without\" trap stressmin record ./test --runs 2000 --json");
  EXPECT_EQ(result.text("/failure/kind"), "deadlock") << result;
  EXPECT_TRUE(contains(result.err, "this kernel cannot trap system calls"));
  build_text("int main(void) { if (fork() == 0) race(); else wait(0); }");
  EXPECT_TRUE(contains(shell("\"$TESTS/without\" trap stressmin record ./test --runs 5").err,
                       "threads that stressmin could not search"));
}

}  // namespace
}  // namespace stressmin::testing
