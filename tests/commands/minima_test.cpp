// Failures whose minimum lies beyond a local one. bench/minima.py has the same with more seeds.

#include <fstream>
#include <sstream>

#include "explain/report/wording.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

struct Minimum {
  std::string name;
  RunSize size;
};

void PrintTo(const Minimum& each, std::ostream* out) { *out << each.name; }

std::vector<Minimum> minima() {
  std::vector<Minimum> all;
  std::ifstream list(source_path("bench/lock_free/subjects.txt"));
  for (std::string line; std::getline(list, line);) {
    if (line.starts_with('#')) continue;
    auto& [name, size] = all.emplace_back();
    std::istringstream(line) >> name >> size.threads >> size.calls >> size.preemptions;
  }
  return all;
}

class LockFreeSubject : public Sandbox, public ::testing::WithParamInterface<Minimum> {};

TEST_P(LockFreeSubject, ReachesItsMinimumWhichItsTwinPasses) {
  const std::string program = build_path("bench/bench_" + GetParam().name);
  // With some seeds the check of work_stealing first fails in `pop`, which has another minimum.
  const Result result =
      run({"stressmin", "run", program, "--runs", "1000000", "--seed", "3", "--json"});
  EXPECT_EQ(result.size(), describe(GetParam().size)) << result;
  EXPECT_TRUE(
      contains(run({"stressmin", "replay", "trace.min.bin", "--program", program + "_fixed"}).out,
               "no longer fails"));
}

INSTANTIATE_TEST_SUITE_P(, LockFreeSubject, ::testing::ValuesIn(minima()),
                         [](const auto& each) { return each.param.name; });

using FewestPreemptions = Sandbox;

TEST_F(FewestPreemptions, AreClaimedOnlyWhenAllFewerHavePassed) {
  build("tests/programs/cause/two_windows.c");
  const Result proven = shell("stressmin run ./test --runs 20000 --json");
  EXPECT_EQ(proven.number("/preemptions"), 2);
  EXPECT_TRUE(contains(proven.text("/notes"), "no smaller schedule exists"));

  // The walk does not get to this minimum from every failing run, as docs/benchmarks.md says.
  const Result walked = shell("stressmin run " + build_path("bench/bench_hard_bugs") +
                              " --test free_list_8 --runs 1000000 --seed 4 --json -o deep.bin");
  EXPECT_EQ(walked.number("/preemptions"), 7);
  EXPECT_FALSE(contains(walked.out, "no smaller schedule"));
  const std::string twin = build_path("bench/bench_hard_bugs_fixed");
  EXPECT_TRUE(
      contains(run({"stressmin", "replay", "deep.bin", "--program", twin}).out, "no longer fails"));
}

}  // namespace
}  // namespace stressmin::testing
