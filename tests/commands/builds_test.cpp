// Tools that real projects are built with.

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Builds : public Sandbox {
 protected:
  Builds() {
    write("add.c", "volatile int count; void* add(void* p) { count = count + 1; return p; }");
    write("counter.c", R"(#include <assert.h>
      #include <pthread.h>
      extern volatile int count;
      void* add(void*);
      int main(void) {
        pthread_t thread;
        pthread_create(&thread, 0, add, 0);
        add(0);
        pthread_join(thread, 0);
        assert(count == 2);
      })");
  }

  void expect_lost_update(const std::string& build,
                          const std::string& search = "record ./counter") {
    const Result built = shell(build);
    ASSERT_EQ(built.status, 0) << built;
    const Result result = shell("stressmin " + search + " --runs 500 --jobs 1 --json");
    EXPECT_EQ(result.text("/failure/location"), "counter.c:10") << result;
  }
};

TEST_F(Builds, MayLinkWithMoldOrCountCoverage) {
  expect_lost_update("stressmin-cc -fuse-ld=mold counter.c add.c -o counter");
  expect_lost_update("stressmin-cc --coverage -save-temps counter.c add.c -o counter");
}

TEST_F(Builds, BehindCcacheFollowTheChoiceOfCompiler) {
  const Result result = shell(R"(export CCACHE_DIR="$PWD/cache"; touch -d yesterday add.c
      for compiler in gcc clang; do STRESSMIN_CC=$compiler ccache stressmin-cc -c add.c; done
      readelf -p .comment add.o)");
  EXPECT_TRUE(contains(result.out, "clang"));
}

TEST_F(Builds, OfSeveralConfigurationsWithLinkTimeOptimizationAreSearched) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.17)
      project(counter C)
      set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
      enable_testing()
      add_library(adder STATIC add.c)
      add_executable(counter counter.c)
      target_link_libraries(counter adder)
      add_test(NAME counter COMMAND counter))");
  environment_["STRESSMIN_CC"] = "clang";
  ASSERT_EQ(shell("CC=stressmin-cc cmake -G 'Ninja Multi-Config' -B build").status, 0);
  EXPECT_TRUE(refuses(shell("stressmin suite build"), "name one that is built with --config"));
  expect_lost_update("cmake --build build --config Debug", "suite build");
}

TEST_F(Builds, MayPrecompileAHeaderWithClang) {
  write("all.hpp", "#include <vector>");
  write("use.cpp", "std::vector<int> numbers;");
  environment_["STRESSMIN_CXX"] = "clang++";
  const Result result = shell(
      "stressmin-c++ -x c++-header all.hpp -o all.pch && stressmin-c++ -include-pch all.pch -c "
      "use.cpp");
  EXPECT_EQ(result.status, 0) << result;
}

TEST_F(Builds, OfMesonHaveTheirTestsRead) {
  write("meson.build", R"(project('counter', 'c')
      test('counter', executable('counter', 'counter.c', 'add.c'))
      test('expected', executable('fails', 'fails.c'), should_fail: true))");
  write("fails.c", "int main(void) { return 1; }");
  expect_lost_update("CC=stressmin-cc meson setup build && meson compile -C build", "suite build");
  EXPECT_EQ(shell("stressmin suite build --runs 20 --json").text("/tests/1/outcome"), "skipped");
}

TEST_F(Builds, MayStartTheirProgramByAScript) {
  write("counter", "#!/bin/bash\nLD_LIBRARY_PATH=$(pwd)/lib exec ./real \"$@\"\n");
  const std::string library = "mkdir -p lib && stressmin-cc -fPIC --shared add.c -o lib/libadd.so";
  expect_lost_update(library +
                     " && stressmin-cc counter.c -Llib -ladd -o real && chmod +x counter");
  EXPECT_EQ(shell("stressmin replay trace.bin").status, 1);
  write("add.c", "_Atomic int count; void* add(void* p) { ++count; return p; }");
  EXPECT_TRUE(contains(shell(library + " && stressmin replay trace.bin").out, "no longer fails"));
  EXPECT_TRUE(
      refuses(shell("cc -pthread counter.c add.c -o real && stressmin record ./counter --runs 5"),
              "has started no program that was built with stressmin"));
}

TEST_F(Builds, WithLibrariesAreReproducedWithoutStressminAndStayAsTheyAre) {
  for (const char* library :
       {"ar rcs lib/libadd.a add.o", "stressmin-cc -shared add.o -o lib/libadd.so"}) {
    expect_lost_update(
        std::string("mkdir -p .git lib && stressmin-cc -fPIC -c add.c && ") + library +
            " && stressmin-cc counter.c -Llib -Wl,-rpath,'$ORIGIN/lib' -ladd -o counter",
        "run ./counter");
    const std::string listing = "find . -type f ! -name '*.patch' | sort | xargs -d '\\n' cksum";
    const std::string before = shell(listing).out;
    const Result result = shell("stressmin reproduce trace.min.bin --json");
    ASSERT_EQ(result.status, 0) << result;
    EXPECT_GE(result.number("/native/failures"), 18);
    EXPECT_EQ(result.text("/patch"), "trace.delays.patch");
    EXPECT_EQ(shell(listing).out, before);
  }
  EXPECT_FALSE(contains(read("trace.delays.patch"), "stressmin"));
  const Result native =
      shell(R"(patch -p1 <trace.delays.patch && cc -pthread counter.c add.c -o plain &&
                                 for run in 1 2 3 4 5; do ./plain; done)");
  EXPECT_TRUE(contains(native.err, "count == 2"));
  EXPECT_TRUE(refuses(shell("stressmin reproduce trace.min.bin -o add.c"), "is no patch"));
  EXPECT_TRUE(refuses(shell("stressmin reproduce trace.bin"), "not minimized"));
  EXPECT_TRUE(refuses(shell("stressmin reproduce trace.min.bin"), "has changed since"));
}

TEST_F(Builds, ThatNowFailForAnotherReasonAreNotReproduced) {
  ASSERT_EQ(
      shell(
          R"(sed -i 's/pthread_t thread;/& if (access("input", 0)) abort();/; s/assert(count == 2)/if (count != 2) abort()/' counter.c &&
                     stressmin-cc -include unistd.h -include stdlib.h counter.c add.c -o counter && touch input &&
                     stressmin run ./counter --runs 500)")
          .status,
      1);
  EXPECT_TRUE(refuses(shell("rm input; stressmin reproduce trace.min.bin"), "diverged"));
}

TEST_F(Builds, ThatNeedWeakMemoryAreNotReproduced) {
  ASSERT_EQ(
      run({"stressmin", "run", build_path("bench/bench_weak_memory"), "--runs", "2000"}).status, 1);
  EXPECT_TRUE(refuses(shell("stressmin reproduce trace.min.bin"), "needs weak memory"));
}

TEST_F(Builds, OfStressminHaveManualPagesWithAllOfTheHelp) {
  const auto page = [&](const std::string& name) {
    return run({"sed", "s/\\\\-/-/g", build_path("share/man/man1/" + name + ".1")}).out;
  };
  for (const char* text :
       {"stressmin suite BUILD_DIR", "--write-suppressions", "Write a JUnit report"})
    EXPECT_TRUE(contains(page("stressmin"), text));
  for (const std::string& text : {page("stressmin-c++"), shell("stressmin-cc --help").out})
    EXPECT_TRUE(contains(text, "STRESSMIN_CC and STRESSMIN_CXX choose that compiler"));
}

}  // namespace
}  // namespace stressmin::testing
