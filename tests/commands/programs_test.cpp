// Runs every program in tests/programs/pass and fail under both compilers, one at -O0 and one at
// -O2, with address randomization on. The folder is the verdict. docs/testing.md lists the comments
// that a program can carry.

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "os/files.hpp"
#include "tests/sandbox.hpp"
#include "trace/hash.hpp"

namespace stressmin::testing {
namespace {

namespace fs = std::filesystem;

struct Case {
  std::string source;
  std::string compiler;
  std::string level;
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.source; }

Words split(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

/// A fixed twin shares the comments of the program that it includes.
std::string text_of(const std::string& source) {
  const std::size_t twin = source.find("_fixed.");
  if (twin == std::string::npos) return read_file(source_path(source));
  const std::string name = fs::path(source.substr(0, twin) + source.substr(twin + 6)).filename();
  return read_file(source_path("tests/programs/fail/" + name));
}

std::string comment(const std::string& source, const std::string& key,
                    const std::string& otherwise = "") {
  return comment_in(text_of(source), key, otherwise);
}

std::vector<Case> cases_in(const std::string& folder) {
  std::vector<Case> cases;
  for (const fs::directory_entry& entry : fs::directory_iterator(source_path(folder))) {
    const std::string source = folder + '/' + entry.path().filename().string();
    const Words compilers = split(comment(source, "compilers", "gcc clang"));
    const bool wants_both = std::getenv("STRESSMIN_BOTH_COMPILERS") != nullptr;
    const bool wants_all = compilers.size() == 1 || std::getenv("STRESSMIN_ALL_BUILDS") != nullptr;
    // A program's name chooses its compiler, and a faulty program and its fixed twin take opposite
    // ones.
    const std::string name = entry.path().stem();
    const bool is_faulty = folder.ends_with("fail");
    const bool takes_gcc = (hash_text(name.substr(0, name.find("_fixed"))) % 2 == 0) == is_faulty;
    for (const std::string& compiler : compilers) {
      for (const std::string level : {"O0", "O2"}) {
        const bool is_gcc = compiler == "gcc";
        if (wants_all ||
            ((wants_both || is_gcc == takes_gcc) && (level == "O2") == (is_gcc == is_faulty)))
          cases.push_back({source, compiler, level});
      }
    }
  }
  std::ranges::stable_sort(cases, {}, &Case::source);
  return cases;
}

std::string name_of(const ::testing::TestParamInfo<Case>& info) {
  return fs::path(info.param.source).stem().string() + '_' + info.param.compiler + '_' +
         info.param.level;
}

/// Returns the compiler that the variable STRESSMIN_TEST_`name` asks for.
std::string chosen(const std::string& name, const char* otherwise) {
  const char* given = std::getenv(("STRESSMIN_TEST_" + name).c_str());
  return given != nullptr ? given : otherwise;
}

class Program : public Sandbox, public ::testing::WithParamInterface<Case> {
 protected:
  static std::string wanted(const std::string& key, const std::string& otherwise = "") {
    return comment(GetParam().source, key, otherwise);
  }

  void build_as_asked(const std::string& source) {
    const bool is_gcc = GetParam().compiler == "gcc";
    environment_["STRESSMIN_CC"] = is_gcc ? chosen("GCC", "gcc") : chosen("CLANG", "clang");
    // The libraries that a program names are built on libstdc++.
    environment_["STRESSMIN_CXX"] = is_gcc ? chosen("GXX", "g++")
                                    : contains(wanted("libraries"), "spdlog")
                                        ? "clang++"
                                        : chosen("CLANGXX", "clang++");
    environment_["STRESSMIN_KEEP_ASLR"] = "1";
    Words flags = split(wanted("libraries") + " -" + GetParam().level);
    if (!wanted("standard").empty()) flags.push_back("-std=" + wanted("standard"));
    build(source, flags);
  }

  Result record(const std::string& runs) {
    build_as_asked(GetParam().source);
    return run(
        split("stressmin record ./test --json --jobs 1 --runs " + runs + ' ' + wanted("options")));
  }

  /// The line that is marked "fails here", if there is one.
  static void expect_location(const Result& result) {
    for (const std::string& place : lines_marked(GetParam().source, "fails here"))
      EXPECT_EQ(result.text("/failure/location"), place);
  }

  void expect_replay(const std::string& trace, const Result& original) {
    const Result replay = run({"stressmin", "replay", trace, "--json"});
    ASSERT_EQ(replay.status, 1) << replay;
    EXPECT_EQ(replay.text("/fingerprint"), original.text("/fingerprint"));
  }
};

using CorrectProgram = Program;
using FaultyProgram = Program;

TEST_P(CorrectProgram, PassesWithoutAWarning) {
  const Result result = record(wanted("runs", "1000"));
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_GE(result.number("/runs"), std::stol(wanted("runs", "1000")));
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(result.text("/races"), "[]");
}

TEST_P(FaultyProgram, IsFoundReplayedAndReduced) {
  const Result recorded = record("20000");
  ASSERT_EQ(recorded.status, 1) << recorded;
  EXPECT_EQ(recorded.text("/failure/kind"), wanted("fails"));
  EXPECT_TRUE(contains(recorded.text("/failure/message"), wanted("says")));
  expect_location(recorded);
  expect_replay("trace.bin", recorded);

  const Result reduced = run({"stressmin", "minimize", "trace.bin", "--json", "--jobs", "1"});
  ASSERT_EQ(reduced.status, 0) << reduced;
  EXPECT_EQ(reduced.text("/failure/kind"), wanted("fails"));
  EXPECT_EQ(reduced.text("/schedule_dependent"), "true");
  ASSERT_NE(wanted("reduces to"), "") << "a faulty program has to state its reduced size";
  EXPECT_TRUE(reduced.size().starts_with(wanted("reduces to"))) << reduced;
  if (!wanted("with libc++").empty() && contains(environment_["STRESSMIN_CXX"], "libc++")) {
    EXPECT_TRUE(contains(shell("stressmin show trace.min.bin").out, wanted("with libc++")));
  } else {
    EXPECT_TRUE(contains(reduced.text("/cause"), wanted("cause")));
    EXPECT_TRUE(names_critical_lines(reduced, GetParam().source));
  }
  expect_location(reduced);
  expect_replay("trace.min.bin", reduced);

  // An exhaustive search may take long to get there, but it must not say that there is nothing.
  const Result exhaustive =
      run(split("stressmin record ./test --json --jobs 1 --strategy dfs --runs 300 -o dfs.bin " +
                wanted("options")));
  const bool claims_all =
      exhaustive.has("/search/covered") && exhaustive.text("/search/covered/finished") == "true";
  EXPECT_TRUE(exhaustive.status == 1 || (exhaustive.status == 0 && !claims_all)) << exhaustive;
  const Result by_classes =
      run(split("stressmin record ./test --json --jobs 1 --strategy dpor --runs 3000 -o dfs.bin " +
                wanted("options")));
  const bool claims_proof =
      by_classes.has("/search/covered") && by_classes.text("/search/dpor/gaps") == "[]";
  EXPECT_TRUE(by_classes.status == 1 ||
              (by_classes.status == 0 && exhaustive.status == 0 && !claims_proof))
      << by_classes;

  const fs::path source = GetParam().source;
  build_as_asked("tests/programs/pass/" + source.stem().string() + "_fixed" +
                 source.extension().string());
  const Result fixed = run({"stressmin", "replay", "trace.min.bin", "--jobs", "1"});
  EXPECT_TRUE(contains(fixed.out, "no longer fails")) << fixed;
}

INSTANTIATE_TEST_SUITE_P(, CorrectProgram, ::testing::ValuesIn(cases_in("tests/programs/pass")),
                         name_of);
INSTANTIATE_TEST_SUITE_P(, FaultyProgram, ::testing::ValuesIn(cases_in("tests/programs/fail")),
                         name_of);

}  // namespace
}  // namespace stressmin::testing
