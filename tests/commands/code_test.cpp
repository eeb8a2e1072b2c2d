// Code that the compiler's pass does not hook, and ways of building that once lost the hooks.

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

using Code = Sandbox;

TEST_F(Code, PrebuiltLibrariesRaiseNoRaceAndHideNoBug) {
  build("tests/fixtures/prebuilt_libraries.cpp",
        {"-O1", "-w", "-fopenmp", "-labsl_synchronization", "-ltbb", "-lurcu-memb", "-lck"});
  for (const std::string library : {"abseil", "tbb", "rcu", "ck", "openmp"}) {
    const Result correct =
        shell("stressmin record ./test --runs 40 --fail-on race --json -- " + library);
    EXPECT_EQ(correct.status, 0) << library << correct;
    EXPECT_EQ(correct.err, "") << library;
    const Result wrong =
        shell("stressmin record ./test --runs 3000 --json -- " + library + " wrongly");
    EXPECT_EQ(wrong.text("/failure/kind"), library == "rcu" ? "memory" : "assertion")
        << library << wrong;
  }
}

TEST_F(Code, ProgramWithoutHooksIsNamed) {
  build("tests/programs/fail/lost_update.c", {"-fno-sanitize=all"});
  EXPECT_TRUE(contains(shell("stressmin record ./test --runs 5").err, "has no hooks"));
}

TEST_F(Code, RandomInstructionsReplayAndFencesAreEvents) {
  write("test.c", R"(#include <assert.h>
      #include <immintrin.h>
      #include <pthread.h>
      static unsigned drawn;
      static void* draw(void* p) { _rdrand32_step(&drawn); _mm_mfence(); _mm_pause(); return p; }
      int main(void) { pthread_t t; pthread_create(&t, 0, draw, 0); pthread_join(t, 0); assert(drawn % 16 != 0); })");
  for (const std::string compiler : {"gcc", "gcc -O2 -flto -pipe", "clang -O2"}) {
    environment_["STRESSMIN_CC"] = compiler;
    const Result found =
        shell("stressmin-cc -mrdrnd test.c -o test && stressmin record ./test --runs 500 --json");
    ASSERT_EQ(found.text("/failure/kind"), "assertion") << compiler << found;
    const std::string events = shell("stressmin show trace.bin --format events").out;
    EXPECT_TRUE(contains(events, "fence")) << compiler;
    EXPECT_TRUE(contains(events, "yield")) << compiler;
  }
}

TEST_F(Code, BackOffLoopEndsAtOnceWithItsLastValue) {
  write("test.c", R"(#include <assert.h>
      __attribute__((noinline)) long up(long n) { long i = 0; for (; i < n; ++i) __asm__ volatile("" ::: "memory"); return i; }
      __attribute__((noinline)) long down(long n) { while (n--) __asm__ volatile(""); return n; }
      volatile long far = (1L << 60) + 3;
      int main(void) { assert(up(far) == far && up(3) == 3 && down(far) == -1); })");
  for (const std::string compiler : {"gcc", "clang"}) {
    environment_["STRESSMIN_CC"] = compiler;
    const Result result =
        shell("stressmin-cc -O2 test.c -o test && stressmin record ./test --runs 1");
    EXPECT_EQ(result.status, 0) << compiler << result;
  }
}

TEST_F(Code, PointerThatRcuPublishesOrdersWhatItPointsTo) {
  write("test.c", R"(#include <assert.h>
      #include <pthread.h>
      #include <urcu.h>
      static int value, *shared;
      static void* publish(void* p) { value = 1; rcu_assign_pointer(shared, &value); return p; }
      int main(void) {
        pthread_t t; pthread_create(&t, 0, publish, 0);
        rcu_register_thread(); rcu_read_lock();
        int* seen = rcu_dereference(shared); assert(!seen || *seen == 1);
        rcu_read_unlock(); rcu_unregister_thread(); pthread_join(t, 0);
      })");
  for (const std::string flags : {"-O2", "-O2 -D_LGPL_SOURCE"}) {
    const Result result =
        shell("stressmin-cc " + flags +
              " test.c -o test -lurcu && stressmin record ./test --runs 200 --fail-on race");
    EXPECT_EQ(result.status, 0) << flags << result;
  }
}

TEST_F(Code, BoostFiberWorks) {
  write("test.cpp", R"(#include <boost/fiber/fiber.hpp>
      #include <thread>
      int main() { std::thread([] { boost::fibers::fiber([] {}).join(); }).join(); })");
  const Result result = shell(
      "stressmin-c++ test.cpp -o test -lboost_fiber -lboost_context && stressmin record ./test "
      "--runs 5");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.err, "");
}

TEST_F(Code, WideAtomicsThatClangLeavesToLibatomicAreSeen) {
  environment_["STRESSMIN_CXX"] = "clang++";
  for (const std::string words : {"2", "3"}) {
    write("test.cpp",
          "#include <atomic>\n#include <cassert>\n#include <thread>\nstruct Wide { long words[" +
              words + R"(]; };
        std::atomic<Wide> shared;
        void add() { Wide seen = shared; ++seen.words[1]; shared = seen; }
        int main() { std::thread other(add); add(); other.join(); assert(shared.load().words[1] == 2); })");
    const Result found =
        shell("stressmin-c++ -w test.cpp -o test && stressmin record ./test --runs 500 --json");
    EXPECT_EQ(found.text("/failure/kind"), "assertion") << found;
    EXPECT_EQ(found.text("/races"), "[]");
  }
}

TEST_F(Code, UndefinedBehaviourChecksAndLinkTimeOptimizationBuild) {
  write("test.c", "int main(int count, char** arguments) { return count + 1 == 0; }\n");
  EXPECT_EQ(
      shell("STRESSMIN_CC=clang stressmin-cc -fsanitize=undefined test.c -o test && ./test").status,
      0);
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.22)\nproject(p "
        "C)\ninclude(CheckIPOSupported)\ncheck_ipo_supported()\n");
  const Result configured = shell("CC=stressmin-cc cmake -B build");
  EXPECT_EQ(configured.status, 0) << configured;
}

}  // namespace
}  // namespace stressmin::testing
