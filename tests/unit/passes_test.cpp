#include "ddmin/passes/passes.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "ddmin/budget.hpp"
#include "tests/model/subject.hpp"

namespace stressmin::model {
namespace {

/// Each call adds one to kX, and then takes so many steps that do not matter.
model::Test padded_counter(std::size_t threads, std::size_t calls, std::uint32_t steps) {
  Body body = kRacyIncrement;
  for (std::uint32_t step = 0; step < steps; ++step)
    body.push_back({EventKind::read, kY, 50 + step});
  return counter(threads, calls, body);
}

/// It fails if an update of each of two words is lost, which takes two preemptions.
model::Test two_counters() {
  const Body other = {{EventKind::read, kY, 13}, {EventKind::write, kY, 14}};
  return {{{kRacyIncrement, other}, {kRacyIncrement, other}},
          [](FinalState& state) { return state.memory[kX] + state.memory[kY] + 2 > state.calls; }};
}

/// Each call draws a pick below 4. A lost update counts only if the picks add up to `least`.
model::Test picking_counter(std::size_t threads, std::uint64_t least) {
  Body body = kRacyIncrement;
  body.front().pick_bound = 4;
  model::Test test = counter(threads, 1, body);
  test.check = [least](FinalState& state) {
    return state.memory[kX] == state.calls || state.picks < least;
  };
  return test;
}

Scenario with_all_picks(std::uint32_t threads, std::uint32_t value) {
  Scenario scenario;
  for (std::uint32_t role = 0; role < threads; ++role)
    scenario.picks.push_back({{{child_of(ThreadKey::main, role), 0}}, value, 4});
  std::ranges::sort(scenario.picks, {}, &Pick::id);
  return scenario;
}

TEST(Passes, ThePointOfNoReturnTakesFewRunsAndDropsTheChoicesAfterIt) {
  Subject subject(padded_counter(3, 200, 4));
  const std::uint64_t before = subject.reducer.complexity().preemptions;
  ASSERT_GT(before, 300U);
  EXPECT_LT(10 * subject.after(find_point_of_no_return).preemptions, before);
  EXPECT_LT(subject.reducer.candidates(), 20U);
}

TEST(Passes, ThePointOfNoReturnMakesThePlaceOfTheFaultTheFirstSuspect) {
  Subject subject(padded_counter(2, 50, 4));
  subject.after(find_point_of_no_return);
  const auto& places = subject.reducer.suspects().places(
      subject.executor, subject.reducer.whole_plan({strategy::Exact()}));
  ASSERT_FALSE(places.empty());
  EXPECT_EQ(places.front().at, LocationId{4 * 12});
  EXPECT_EQ(places.front().visits.count, 100U);
}

TEST(Passes, OneHoldIsBuiltAtTheFirstArrival) {
  Subject subject(padded_counter(3, 20, 4));
  subject.reducer.suspects().learn_from(subject.trace.run);
  EXPECT_EQ(subject.after(build_holds).preemptions, 1U);
  EXPECT_EQ(subject.reducer.best().failing.choices.front().stack_hash, StackHash{12});
  EXPECT_EQ(subject.reducer.best().failing.choices.front().position, 3U);
}

TEST(Passes, SeeEachBestRunOfOneTestAsANewOne) {
  Subject subject(padded_counter(3, 20, 4));
  EXPECT_TRUE(subject.reducer.is_first_try());
  EXPECT_FALSE(subject.reducer.is_first_try());
  ASSERT_TRUE(subject.reducer.try_plan(
      subject.reducer.whole_plan({strategy::Hold{{{LocationId{4 * 12}}}, 1}})));
  EXPECT_TRUE(subject.reducer.is_first_try());
}

TEST(Passes, TwoHoldsAreBuiltWhereOneIsTooFew) {
  Subject subject(two_counters());
  ASSERT_GT(subject.reducer.complexity().preemptions, 2U);
  subject.reducer.suspects().learn_from(subject.trace.run);
  EXPECT_EQ(subject.after(build_holds).preemptions, 2U);
}

TEST(Passes, PlacesAreNarrowedUntilFewPreemptionsAreLeft) {
  Subject subject(padded_counter(3, 50, 8));
  ASSERT_GT(subject.reducer.complexity().preemptions, 100U);
  subject.reducer.suspects().learn_from(subject.trace.run);
  EXPECT_LE(subject.after(narrow_places).preemptions, kFewPreemptions + 1);
}

TEST(Passes, WeakChoicesGoUntilOneIsLeft) {
  Body body = kLockedIncrement;
  body[1] = {EventKind::atomic_load, kX, 21, 1, MemoryOrder::relaxed};
  Subject subject(counter(2, 6, body), {.memory = MemoryModel::cpp17});
  ASSERT_GT(subject.reducer.complexity().weak_choices, 1U);
  EXPECT_EQ(subject.after(remove_weak_choices, 4'000'000).weak_choices, 1U);
}

TEST(Passes, AFailureThatNeedsNoWeakChoiceEndsUnderSequentialConsistency) {
  Body body = kRacyIncrement;
  body[0] = {EventKind::atomic_load, kX, 11, 1, MemoryOrder::relaxed};
  Subject subject(counter(2, 40, body), {.memory = MemoryModel::cpp17});
  ASSERT_EQ(subject.reducer.complexity().memory, MemoryModel::cpp17);
  EXPECT_EQ(subject.after(remove_weak_choices).memory, MemoryModel::sc);
}

TEST(Passes, ASampleOfALargeTestIsSearched) {
  Subject subject(counter(4, 50, kRacyIncrement));
  EXPECT_LE(subject.after(remove_in_bulk).calls, 16U);
  EXPECT_EQ(subject.reducer.complexity().preemptions, 1U);
}

TEST(Passes, BystandersGoInOneCandidate) {
  Subject subject(counter(12, 1, kRacyIncrement));
  subject.reducer.suspects().learn_from(subject.trace.run);
  ASSERT_EQ(subject.after(build_holds).threads, 12U);
  const std::uint64_t candidates = subject.reducer.candidates();
  EXPECT_EQ(subject.after(remove_in_bulk).threads, 2U);
  EXPECT_EQ(subject.reducer.candidates(), candidates + 1);
}

TEST(Passes, ThreadsGoUntilTwoAreLeft) {
  Subject subject(counter(6, 2, kRacyIncrement));
  EXPECT_EQ(subject.after(remove_threads).threads, 2U);
}

TEST(Passes, CallsGoUntilTwoAreLeft) {
  Subject subject(counter(2, 12, kRacyIncrement));
  EXPECT_EQ(subject.after(remove_calls).calls, 2U);
}

TEST(Passes, PreemptionsGoUntilOneIsLeft) {
  Subject subject(counter(3, 8, kRacyIncrement));
  ASSERT_GT(subject.reducer.complexity().preemptions, 1U);
  EXPECT_EQ(subject.after(remove_preemptions).preemptions, 1U);
  EXPECT_EQ(subject.reducer.complexity().calls, 24U);
}

TEST(Passes, CallsThatCannotGoMoveToThePrefixOrToAnotherThread) {
  Subject subject(with_fixed_total(counter(4, 2, kRacyIncrement), 8));
  const Complexity& moved = subject.after(move_calls);
  EXPECT_EQ(moved.threads, 2U);
  EXPECT_EQ(moved.concurrent_calls, 2U);
  EXPECT_EQ(moved.calls, 8U);
}

TEST(Passes, CallsThatNeedEachOtherGoInPairs) {
  model::Test test = counter(2, 3, kRacyIncrement);
  test.check = [](FinalState& state) {
    return state.memory[kX] == state.calls || state.calls % 2 == 1;
  };
  Subject subject(test);
  EXPECT_EQ(subject.after(remove_pairs).calls, 2U);
}

TEST(Passes, PicksAreLoweredAsFarAsTheFailureAllows) {
  Subject subject(picking_counter(3, 4), with_all_picks(3, 3));
  EXPECT_EQ(subject.after(lower_picks).picks, 4U);
}

TEST(Passes, OtherPicksLetAThreadGoThatRemovalCannot) {
  Subject subject(picking_counter(3, 3), with_all_picks(3, 1));
  ASSERT_EQ(subject.after(remove_threads).threads, 3U);
  EXPECT_EQ(subject.after(redraw_picks).threads, 2U);
}

TEST(Passes, ARestartGivesCallsBackToSaveAThread) {
  model::Test test = counter(3, 32, kRacyIncrement);
  test.check = [](FinalState& state) { return state.memory[kX] == state.calls || state.calls < 3; };
  Scenario scenario;
  for (std::uint32_t role = 0; role < 3; ++role)
    scenario.remove({CallRange{child_of(ThreadKey::main, role), 1, UINT32_MAX}});
  Subject subject(test, scenario);
  ASSERT_EQ(subject.after(remove_threads).threads, 3U);
  EXPECT_EQ(subject.after(restart_with_less).threads, 2U);
  EXPECT_EQ(subject.reducer.complexity().calls, 3U);
}

TEST(Passes, AWalkEndsAtTheFewestPreemptions) {
  Subject subject(two_counters());
  ASSERT_GT(subject.reducer.complexity().preemptions, 2U);
  EXPECT_EQ(subject.after(walk_to_fewer_preemptions).preemptions, 2U);
}

TEST(Passes, ProofsFindWhatIsSmallerAndThenShowThatNothingIs) {
  Subject subject(two_counters());
  ASSERT_GT(subject.reducer.complexity().preemptions, 2U);
  EXPECT_FALSE(subject.reducer.runs_of_proof());
  EXPECT_EQ(subject.after(prove_minimal).preemptions, 2U);
  EXPECT_TRUE(subject.reducer.runs_of_proof());
  EXPECT_TRUE(subject.reducer.runs_of_proof_for_calls());
}

}  // namespace
}  // namespace stressmin::model
