// No false proof, no silent pass and no false alarm. A program in tests/programs/verdicts passes
// unless it says how it `fails`. It may name the `gap` that withholds its proof and the `fix` that
// is to be suggested, and say that its twin, which is built with -DFIXED, has a proof.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "os/files.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

constexpr const char* kProof = "Every schedule is covered";

Words verdict_programs() {
  Words names;
  for (const auto& entry :
       std::filesystem::directory_iterator(source_path("tests/programs/verdicts")))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

class Verdict : public Sandbox {
 protected:
  /// Builds ./test from this C text, after a function `race` that loses an update of `count`.
  void build_text(const std::string& text, const std::string& flags = "") {
    write("test.c", R"(#include <assert.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
static _Atomic int count;
static void* add(void* p) { count = count + 1; return p; }
static void race(void) { pthread_t t; pthread_create(&t, 0, add, 0); add(0); pthread_join(t, 0); }
)" + text);
    const Result built = shell("stressmin-cc -w -O1 test.c -o test " + flags);
    ASSERT_EQ(built.status, 0) << built;
  }
};

class VerdictOnProgram : public Verdict, public ::testing::WithParamInterface<std::string> {
 protected:
  [[nodiscard]] std::string wanted(const std::string& key,
                                   const std::string& otherwise = "") const {
    return comment_in(read_file(source_path(source_)), key, otherwise);
  }

  void expect_failure() {
    const Result found = shell("stressmin record ./test --json --jobs 1 --runs 5000");
    ASSERT_EQ(found.status, 1) << found;
    EXPECT_EQ(found.text("/failure/kind"), wanted("fails"));
    EXPECT_TRUE(contains(found.text("/failure/message"), wanted("says")));
    EXPECT_EQ(shell("stressmin replay trace.bin --json").text("/fingerprint"),
              found.text("/fingerprint"));
    if (wanted("fix").empty()) return;
    EXPECT_TRUE(contains(shell("stressmin minimize trace.bin").out, "Fix: " + wanted("fix")));
  }

  void expect_no_alarm() {
    const Result result =
        shell("stressmin record ./test --json --jobs 1 --runs " + wanted("runs", "1000"));
    EXPECT_EQ(result.status, 0) << result;
  }

  /// An exhaustive search may find the fault all the same.
  void expect_gap() {
    for (const std::string strategy : {"dpor", "dfs"}) {
      const Result result =
          shell("stressmin record ./test --json --jobs 1 --runs 1000 --strategy " + strategy);
      if (result.status == 1 && wanted("gap") == "library_calls") continue;
      EXPECT_EQ(result.status, 0) << result;
      EXPECT_TRUE(contains(result.text("/search/gaps"), wanted("gap"))) << strategy;
    }
  }

  void check() {
    const Words flags = {"-w", wanted("flags", "-g")};
    build(source_, flags);
    if (!wanted("fails").empty()) expect_failure();
    if (!wanted("gap").empty()) expect_gap();
    if (wanted("fails").empty() && wanted("gap") != "library_calls") expect_no_alarm();
    if (wanted("twin").empty()) return;
    build(source_, {flags[0], flags[1], "-DFIXED"});
    EXPECT_TRUE(contains(shell("stressmin record ./test --jobs 1 --runs 1000").out, kProof));
    if (wanted("fails").empty()) return;
    EXPECT_TRUE(contains(shell("stressmin replay trace.bin").out, "no longer fails"));
  }

  std::string source_ = "tests/programs/verdicts/" + GetParam();
};

TEST_P(VerdictOnProgram, IsRight) {
  check();
  // The two compilers leave different work to the assembler only in these.
  const bool differs = contains(GetParam(), "function") || contains(GetParam(), "barrier_on") ||
                       contains(GetParam(), "c11");
  if (wanted("compilers") == "gcc" ||
      (!differs && std::getenv("STRESSMIN_BOTH_COMPILERS") == nullptr))
    return;
  const char* clang = std::getenv("STRESSMIN_TEST_CLANG");
  environment_["STRESSMIN_CC"] = clang != nullptr ? clang : "clang";
  environment_["STRESSMIN_CXX"] = "clang++";
  check();
}

INSTANTIATE_TEST_SUITE_P(, VerdictOnProgram, ::testing::ValuesIn(verdict_programs()),
                         [](const auto& each) {
                           return each.param.substr(0, each.param.find('.'));
                         });

TEST_F(Verdict, CodeWithoutHooksWithholdsTheProofWhereverItComesIn) {
  write("plain.c", R"(#include <pthread.h>
      int plain;
      void* touch(void* p) { plain = 1; return p; }
      void spawn(void* (*work)(void*)) { pthread_t t; pthread_create(&t, 0, work, 0); plain = 2; pthread_join(t, 0); })");
  ASSERT_EQ(shell("cc -O1 -c plain.c && ar rc libplain.a plain.o").status, 0);
  build_text(R"(void* touch(void*); void spawn(void* (*)(void*));
      static void* idle(void* p) { return p; }
      static void* call(void* p) { return touch(p); }
      int main(int argc, char** argv) {
        touch(0);
        if (*argv[1] == 's') return spawn(idle), 0;
        pthread_t t; pthread_create(&t, 0, *argv[1] == 'c' ? call : *argv[1] == 'r' ? touch : idle, 0);
        pthread_join(t, 0);
        touch(0);
      })",
             "libplain.a");
  for (const std::string way : {"call", "routine", "spawner"}) {
    EXPECT_TRUE(contains(shell("stressmin record ./test --runs 500 -- " + way).out,
                         "no proof: its threads run code that was built without"))
        << way;
  }
  EXPECT_TRUE(contains(shell("stressmin record ./test -- idle").out, kProof));
}

TEST_F(Verdict, StrongerModelThanTheLanguagesIsNoProof) {
  build("tests/programs/verdicts/annotation_hides_missing_fence.cpp");
  const Result result = shell("stressmin record ./test --memory sc --strategy dpor --json");
  EXPECT_EQ(result.text("/search/gaps"), R"(["weak_memory"])") << result;
}

TEST_F(Verdict, EndlessRunShrinksAndSaysWhatEachThreadRepeats) {
  build("tests/programs/verdicts/endless_run_is_an_error.cpp");
  const Result result = shell("stressmin run ./test --runs 500 --minimize-time 2s");
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_TRUE(contains(result.out, "0 calls, 1 preemption"));
  EXPECT_TRUE(contains(result.out, "update polls at endless_run_is_an_error.cpp"));
  build("tests/programs/verdicts/endless_run_is_an_error.cpp", {"-DFIXED"});
  EXPECT_TRUE(contains(shell("stressmin replay trace.min.bin").out, "no longer fails"));
}

TEST_F(Verdict, RunThatCannotEndInTheTimeLeavesSomeToOthers) {
  build_text(R"(static void* toil(void* p) { for (;;) ++count; }
      int main(void) { pthread_t t; pthread_create(&t, 0, toil, 0); toil(0); })");
  const Result result = shell("stressmin record ./test --time 3s --jobs 1");
  EXPECT_TRUE(refuses(result, "no run came to its end"));
  // The whole run is the sixteenth.
  std::string runs = result.out.substr(result.out.find('(') + 1);
  std::erase(runs, ',');
  EXPECT_GT(std::stoi(runs), 16) << result;
}

TEST_F(Verdict, ChildrenGetNoTimeOfTheirOwnWhenNoRunHasEnded) {
  build_text("int main(void) { for (;;) { if (fork() == 0) { race(); _exit(0); } wait(0); } }");
  const Result result = shell("stressmin record ./test --time 1s --jobs 1");
  EXPECT_EQ(result.status, 2) << result;
  EXPECT_TRUE(contains(result.err, "no run came to its end"));
  EXPECT_TRUE(contains(result.err, "no time to search the threads of children")) << result;
}

TEST_F(Verdict, RebuiltProgramThatDoesNotReachTheTestHasNoVerdict) {
  build_text("int main(void) { race(); assert(count == 2); }");
  ASSERT_EQ(shell("stressmin record ./test").status, 1);
  EXPECT_TRUE(refuses(shell("stressmin replay trace.bin --program /bin/true"), "does not reach"));
  build_text("int main(void) { return 3; }");
  EXPECT_TRUE(refuses(shell("stressmin replay trace.bin"), "does not reach"));
}

TEST_F(Verdict, TraceReplaysUnderAnotherLocale) {
  build_text(R"(int main(void) { setlocale(LC_ALL, ""); race(); assert(count == 2); })");
  ASSERT_EQ(shell("LC_ALL=C.UTF-8 stressmin record ./test").status, 1);
  const Result replayed = shell("LC_ALL=C stressmin replay trace.bin");
  EXPECT_EQ(replayed.status, 1) << replayed;
}

TEST_F(Verdict, CallsForThreadLocalsStayWhole) {
  write("test.c", "__thread long own; int main(void) { return own++; }");
  for (const std::string build :
       {"stressmin-cc -mcmodel=large", "STRESSMIN_CC=clang stressmin-cc"}) {
    const Result result = shell(build + " -O2 -fPIC -Wa,--fatal-warnings test.c && ./a.out");
    EXPECT_EQ(result.status, 0) << result;
  }
}

TEST_F(Verdict, NestedFunctionRunsOnItsStack) {
  build_text(R"(int main(void) { int own = 0; void* nested(void* p) { own = 1; return p; }
      pthread_t t; pthread_create(&t, 0, nested, 0); pthread_join(t, 0); assert(own == 1); })");
  EXPECT_EQ(shell("stressmin record ./test --runs 5").status, 0);
}

TEST_F(Verdict, LauncherPassesOnTheTestsOutputAndStatus) {
  build_text(R"(int main(int argc, char** argv) {
      if (*argv[1] == 's') return 77;
      race();
      printf("1..2\n%sok 1\nnot ok 2 # TODO\n", *argv[1] == 'f' && count != 2 ? "not " : ""); })");
  const std::string launch = "stressmin record --runs 200 -- ./test ";
  EXPECT_EQ(shell(launch + "skips").status, 77);
  const Result passed = shell(launch + "passes");
  EXPECT_EQ(passed.status, 0) << passed;
  EXPECT_TRUE(passed.out.starts_with("1..2\nok 1\nnot ok 2 # TODO\n# test: no failure found"))
      << passed;
  const Result failed = shell(launch + "fails");
  EXPECT_EQ(failed.status, 1) << failed;
  EXPECT_TRUE(contains(failed.out, "printed not ok 1"));
}

TEST_F(Verdict, PatternsMatchWhereCTestsDo) {
  build_text(
      R"(int main(void) { race(); fwrite("a\0error {2} in <main> [x]\r\nend", 30, 1, stdout); })");
  const Words patterns = {"error {2}", "error{2}",     R"(\<main\>)", R"(\berror)",
                          "^a.error",  "[[:alpha:]]$", "x].end.$",    "[]x]]",
                          R"(\[x\] )", "(in|out) <",   "\\d",         "^error"};
  std::string tests;
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    tests += fmt::format(
        "add_test(p{0:02} ./test)\nset_tests_properties(p{0:02} PROPERTIES FAIL_REGULAR_EXPRESSION "
        "[==[{1}]==])\n",
        i, patterns[i]);
  }
  write("CTestTestfile.cmake", tests);
  const std::string by_ctest = shell("ctest | sed -n 's/.* - \\(p..\\) (Failed).*/\\1/p'").out;
  const std::string by_suite =
      shell(
          "stressmin suite . --runs 2 --minimize-time 1ms | sed -n 's/^  fail  *\\(p..\\).*/\\1/p'")
          .out;
  EXPECT_EQ(by_suite, by_ctest);
  EXPECT_TRUE(contains(by_ctest, "p00\np02\n"));
}

TEST_F(Verdict, WhatGotNoTimeIsNamed) {
  build_text(R"(int main(int argc, char** argv) {
      for (int i = 0; i < 40 && argc == 1; ++i) { if (fork() == 0) race(), _exit(0); wait(0); }
      race(); })");
  const Result children = shell("stressmin record ./test --time 2s --jobs 1");
  EXPECT_TRUE(contains(children.err, "no time to search the threads of children")) << children;
  std::string tests;
  for (int i = 0; i < 500; ++i) tests += fmt::format("add_test(t{0} ./test {0})\n", i);
  write("CTestTestfile.cmake", tests);
  const Result cases = shell("stressmin suite . --time 1s --jobs 1");
  EXPECT_EQ(cases.status, 2) << cases;
  EXPECT_TRUE(contains(cases.out, "no time"));
}

}  // namespace
}  // namespace stressmin::testing
