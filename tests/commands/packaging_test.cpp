// Each way of getting stressmin, used from outside the checkout.

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Packaging : public Sandbox {
 protected:
  Packaging() {
    environment_["PATH"] = std::getenv("PATH");
    environment_["SOURCE"] = source_path("");
    environment_["BUILD"] = build_path("");
  }

  /// Installs into one place, and then moves the tree to ./moved.
  void install() {
    const Result result =
        shell(R"(cmake --install "$BUILD" --prefix "$PWD/first" && mv first moved)");
    ASSERT_EQ(result.status, 0) << result;
  }

  void expect_counter_is_reduced(const std::string& program) {
    const Result result = shell(program + " --runs 1000 --json");
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_EQ(result.size(), "2 threads, 2 calls, 1 preemption");
  }

  void expect_consumer_works(const std::string& settings) {
    const Result built =
        shell(R"(cp -r "$SOURCE/tests/consumer" . && cmake -S consumer -B b )" + settings +
              " && cmake --build b --parallel 2 --target counter suite");
    ASSERT_EQ(built.status, 0) << built;
    expect_counter_is_reduced("b/counter");
    EXPECT_TRUE(
        contains(shell("b/suite").out, "Counter.LosesNoUpdate: check failed at suite.cpp:7"));
  }
};

TEST_F(Packaging, FindPackageWorksOnAMovedTreeWithClang) {
  install();
  expect_consumer_works(R"(-DCMAKE_PREFIX_PATH="$PWD/moved" -DCMAKE_CXX_COMPILER=clang++)");
}

TEST_F(Packaging, FetchContentWorksFromAGitUrl) {
  if (shell(R"(git clone -q "$SOURCE" upstream)").status != 0)
    GTEST_SKIP() << "the source is no git checkout";
  // To compile stressmin a second time would take minutes. Preprocessing shows that each file gets
  // its headers, and then the object of this build stands in for it, as its runtime does.
  write("launcher", R"sh(
      for word; do [ "$last" = -o ] && object=$word; last=$word; done
      known=$BUILD/$(realpath -m --relative-to="$TOP/b/_deps/stressmin-build" "$object")
      case "$PWD/$object" in
        *_deps*libstressmin.so*) exec cp "$known" "$object" ;;
        *_deps*.o) [ -f "$known" ] && "$@" -E && exec cp "$known" "$object" ;;
      esac
      exec "$@")sh");
  environment_["TOP"] = directory_.string();
  expect_consumer_works(
      R"sh("-DCMAKE_CXX_COMPILER_LAUNCHER=sh;$PWD/launcher" "-DCMAKE_CXX_LINKER_LAUNCHER=sh;$PWD/launcher" -DSTRESSMIN_URL="file://$PWD/upstream" -DSTRESSMIN_TAG="$(git -C upstream rev-parse HEAD)")sh");
}

TEST_F(Packaging, PkgConfigWorksWithBothCompilers) {
  install();
  for (const auto& [compiler, package] :
       {std::pair("g++", "stressmin"), {"clang++", "stressmin-clang"}}) {
    const Result built =
        shell(std::string("export PKG_CONFIG_PATH=moved/lib/pkgconfig; ") + compiler +
              R"( -std=c++17 "$SOURCE/tests/consumer/counter.cpp" $(pkg-config --cflags --libs )" +
              package + ")");
    ASSERT_EQ(built.status, 0) << built;
    expect_counter_is_reduced("./a.out --seed 1");
  }
}

TEST_F(Packaging, DebianPackageHasWorkingCommandsAndCompletion) {
  environment_["LC_ALL"] = "C.UTF-8";  // CPack needs that for the name of the test's directory.
  const Result built =
      shell(R"(cpack --config "$BUILD/CPackConfig.cmake" -B . && dpkg -x stressmin_*.deb root &&
                                root/usr/bin/stressmin-c++ "$SOURCE/tests/consumer/counter.cpp")");
  ASSERT_EQ(built.status, 0) << built;
  expect_counter_is_reduced("./a.out");
  EXPECT_TRUE(contains(shell("dpkg -f stressmin_*.deb Depends").out, "libzstd"));
  const Result completed = shell(R"(source root/usr/share/bash-completion/completions/stressmin
      try() { COMP_WORDS=(stressmin "$@"); COMP_CWORD=$#; _stressmin root/usr/bin/stressmin; echo "${COMPREPLY[@]}"; }
      try re; try minimize --look; try show --format h)");
  EXPECT_EQ(completed.out, "record replay reproduce\n--lookahead\nhtml\n");
}

TEST_F(Packaging, TutorialLeadsFromTheBugToARegressionTest) {
  install();
  environment_["PATH"] = (directory_ / "moved/bin").string() + ':' + environment_["PATH"];
  const Result found =
      shell(R"(cp -r "$SOURCE/examples/tutorial/." . && cmake -B build && cmake --build build &&
                                stressmin run build/cache_test)");
  ASSERT_EQ(found.status, 1) << found;
  EXPECT_TRUE(contains(found.out, "-> 2 threads, 2 calls, 1 preemption"));
  EXPECT_TRUE(
      contains(shell("cp trace.min.bin computed_twice.bin && ctest --test-dir build -R twice").out,
               "1 tests failed"));
  const Result fixed =
      shell(R"(sed -n '/^```diff/,/^```$/p' "$SOURCE/docs/tutorial.md" | git apply &&
                                cmake --build build && ctest --test-dir build -V)");
  EXPECT_EQ(fixed.status, 0) << fixed;
  EXPECT_TRUE(contains(fixed.out, "no longer fails"));
}

}  // namespace
}  // namespace stressmin::testing
