// --shrink-numbers, through the wrappers, a Makefile's separate steps, and CMake.

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class ShrinkNumbers : public Sandbox {
 protected:
  ShrinkNumbers() { environment_["SOURCE"] = source_path(""); }

  void prepare(const std::string& script) {
    const Result result = shell(script);
    ASSERT_EQ(result.status, 0) << result;
  }

  /// Returns the names, sizes and times of all files, apart from those of the results.
  std::string listing() {
    return shell(
               R"(find . -type f ! -name 'trace.*' ! -name .out ! -name .err -printf '%p %s %T@\n' | sort)")
        .out;
  }
};

TEST_F(ShrinkNumbers, PatchFailsOnTheBugAndPassesOnItsTwin) {
  prepare(
      R"(cp "$SOURCE"/bench/unmarked/* . && stressmin-c++ -std=c++20 -O1 fixed_total.cpp -o test)");
  EXPECT_TRUE(contains(shell("stressmin run ./test").out,
                       "stressmin minimize trace.min.bin --shrink-numbers"));
  const std::string before = listing();
  const Result result = shell("stressmin minimize trace.bin --shrink-numbers --json");
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_EQ(listing(), before);
  EXPECT_EQ(result.size(), "2 threads, 0 calls, 1 preemption");
  EXPECT_EQ(result.text("/patch"), "trace.min.patch");
  EXPECT_EQ(result.text("/edits/0"),
            R"({"from":8,"location":"fixed_total.cpp:7","name":"kThreads","to":2})");
  EXPECT_EQ(result.number("/builds"), 1);
  EXPECT_TRUE(
      contains(shell("stressmin show trace.min.bin").out, "kThreads 8 -> 2, calls 10000 -> 2"));

  prepare("git apply trace.min.patch && stressmin-c++ -std=c++20 -O1 fixed_total.cpp -o test");
  EXPECT_EQ(shell("stressmin replay trace.min.bin --json").text("/fingerprint"),
            result.text("/fingerprint"));
  prepare("stressmin-c++ -std=c++20 -O1 -DFIXED fixed_total.cpp -o test");
  EXPECT_TRUE(contains(shell("stressmin replay trace.min.bin").out, "no longer fails"));
}

TEST_F(ShrinkNumbers, BugThatNeedsAFullBufferKeepsEnoughItems) {
  const std::string make =
      "mkdir -p out && cd out && STRESSMIN_CC=clang stressmin-cc -O1 -MD -DITEMS=5000 -c '../my "
      "src/full_buffer.c' && "
      "STRESSMIN_CC=clang stressmin-cc full_buffer.o -o ../test";
  prepare(
      R"(mkdir 'my src' && sed 's/$/\r/' "$SOURCE/tests/programs/truth/full_buffer.c" >'my src/full_buffer.c' && )" +
      make);
  const std::string before = listing();
  const Result result = shell("stressmin run ./test --runs 5000 --shrink-numbers --json");
  ASSERT_EQ(result.text("/cause_verified"), "true") << result;
  EXPECT_EQ(listing(), before);
  EXPECT_EQ(result.text("/critical/0/function"), "put");
  EXPECT_EQ(result.text("/edits/0/name"), "ITEMS");
  EXPECT_EQ(result.number("/edits/1/to"), 2);
  EXPECT_TRUE(result.number("/edits/0/to") > 50 && result.number("/edits/0/to") < 110) << result;
  EXPECT_LE(result.number("/builds"), 15);
  prepare("patch --binary 'my src/full_buffer.c' trace.min.patch && " + make);
  EXPECT_EQ(shell("stressmin replay trace.min.bin").status, 1);
}

TEST_F(ShrinkNumbers, CMakeTargetIsRebuiltAndItsArgumentIsLowered) {
  const Result result = shell("stressmin run " + build_path("bench/bench_rounds") +
                              " --shrink-numbers --json -- 4000");
  EXPECT_EQ(result.size(), "2 threads, 0 calls, 1 preemption") << result;
  EXPECT_EQ(result.text("/edits/0"), R"({"argument":1,"from":4000,"to":2})");
  EXPECT_TRUE(contains(read("trace.min.patch"), "+constexpr int kThreads = 2;"));
}

TEST_F(ShrinkNumbers, SourceMayBeAHeaderAndMayForbidLowValues) {
  write("sizes.h",
        "#define THREADS 8\n#define ROUNDS 300\n_Static_assert(ROUNDS >= 10, \"too few\");\n"
        "static void* work(void* unused) {\n  for (int i = 0; i < ROUNDS; ++i) count = count + "
        "1;\n  return unused;\n}");
  write("main.c", R"(
    #include <assert.h>
    #include <pthread.h>
    static _Atomic int count;
    #include <sizes.h>
    int main(void) {
      pthread_t threads[THREADS];
      for (int i = 0; i < THREADS; ++i) pthread_create(threads + i, 0, work, 0);
      for (int i = 0; i < THREADS; ++i) pthread_join(threads[i], 0);
      assert(count == THREADS * ROUNDS);
    })");
  prepare(R"(stressmin-cc -I"$PWD" "$PWD/main.c" -o test)");
  EXPECT_TRUE(contains(shell("stressmin run ./test --shrink-numbers").out, "No number in main.c"));
  const Result result =
      shell("stressmin minimize trace.bin --shrink-numbers --source sizes.h --json");
  EXPECT_TRUE(contains(result.text("/edits"), R"("name":"ROUNDS","to":10)"));
  EXPECT_EQ(shell("git apply trace.min.patch").status, 0);
}

TEST_F(ShrinkNumbers, SaysWhyItCannot) {
  prepare(
      R"(cp "$SOURCE/tests/programs/truth/many_rounds.c" . && stressmin-cc many_rounds.c && ! stressmin record ./a.out)");
  EXPECT_TRUE(refuses(shell("stressmin minimize trace.bin --source many_rounds.c"),
                      "add --shrink-numbers"));
  EXPECT_TRUE(refuses(shell("stressmin minimize trace.bin --shrink-numbers --source absent.c"),
                      "absent.c"));
  EXPECT_TRUE(refuses(
      shell("touch -d '1 minute' many_rounds.c && stressmin minimize trace.bin --shrink-numbers"),
      "many_rounds.c has changed since a.out was built"));
  EXPECT_TRUE(refuses(shell("strip a.out && stressmin run ./a.out --shrink-numbers"),
                      "has no note beside it of how it was built"));
}

}  // namespace
}  // namespace stressmin::testing
