#include <gtest/gtest.h>

#include <set>

#include "tests/model/executor.hpp"

namespace stressmin::model {
namespace {

using Lines = std::set<std::uint32_t>;

/// Returns the lines in the races of the run in which `first` is done before `second` starts.
Lines racing_lines(const Body& first, const Body& second) {
  ModelExecutor executor({{{first}, {second}}});
  const Run run =
      executor.run({.schedule = {strategy::Exact()}, .analysis_level = AnalysisLevel::check}).run;
  Lines lines;
  for (const DetectorReport& report : run.detector_reports) {
    if (!is_race(report.kind)) continue;
    for (const DetectorReport::Access& access : report.accesses)
      lines.insert(run.call_stacks[access.call_stack].source.front().line);
  }
  return lines;
}

Lines racing_lines_of_a_hand_over(MemoryOrder store, MemoryOrder load) {
  return racing_lines({{EventKind::write, kX, 1}, {EventKind::atomic_store, kY, 2, 1, store}},
                      {{EventKind::atomic_load, kY, 3, 0, load}, {EventKind::read, kX, 4}});
}

TEST(RaceDetector, FindsARaceInARunThatPasses) {
  EXPECT_EQ(racing_lines(kRacyIncrement, kRacyIncrement), (Lines{11, 12}));
}

TEST(RaceDetector, AcceptsTwoReadsTwoAtomicsAndTwoObjects) {
  EXPECT_EQ(racing_lines({{EventKind::read, kX, 1}}, {{EventKind::read, kX, 2}}), Lines());
  EXPECT_EQ(racing_lines({{EventKind::write, kX, 1}}, {{EventKind::write, kY, 2}}), Lines());
  const Body update = {{EventKind::atomic_update, kX, 1, 1, MemoryOrder::relaxed}};
  EXPECT_EQ(racing_lines(update, update), Lines());
  EXPECT_EQ(racing_lines(update, {{EventKind::read, kX, 2}}), (Lines{1, 2}));
}

TEST(RaceDetector, IsSatisfiedOnlyByTheSameMutex) {
  EXPECT_EQ(racing_lines(kLockedIncrement, kLockedIncrement), Lines());
  EXPECT_EQ(racing_lines(kLockedIncrement, {{EventKind::lock, kOtherMutex, 1},
                                            {EventKind::read, kX, 2},
                                            {EventKind::unlock, kOtherMutex, 3}}),
            (Lines{2, 22}));
}

TEST(RaceDetector, NeedsBothAReleaseAndAnAcquire) {
  using enum MemoryOrder;
  EXPECT_EQ(racing_lines_of_a_hand_over(release, acquire), Lines());
  EXPECT_EQ(racing_lines_of_a_hand_over(relaxed, acquire), (Lines{1, 4}));
  EXPECT_EQ(racing_lines_of_a_hand_over(release, relaxed), (Lines{1, 4}));
}

TEST(RaceDetector, EndsTheRunIfRacesFailTheTest) {
  ModelExecutor executor(counter(2, 1, kRacyIncrement));
  const Outcome outcome =
      executor.run({.schedule = {strategy::Exact()}, .limits = {.races_fail_test = true}});
  ASSERT_EQ(outcome.ending, Ending::failed);
  EXPECT_EQ(outcome.run.failure->kind, FailureKind::race);
}

}  // namespace
}  // namespace stressmin::model
