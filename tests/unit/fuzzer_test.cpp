#include <gtest/gtest.h>

#include <map>

#include "search/fuzzer/rota.hpp"
#include "search/fuzzer/source_places.hpp"
#include "search/schedulers/redraws.hpp"
#include "search/search.hpp"
#include "tests/model/executor.hpp"

namespace stressmin::model {
namespace {

struct Taker {
  char name;
  double weight;
  std::uint32_t uses = 0;
};

std::map<char, int> turns_of(Rota<Taker>& rota, int turns, Random& random) {
  std::map<char, int> counts;
  while (turns-- > 0) rota.take_turn(random, [&](const Taker& taker) { ++counts[taker.name]; });
  return counts;
}

TEST(Rota, GivesTurnsByWeightAndLetsALatecomerCatchUp) {
  Random random(1);
  Rota<Taker> rota;
  rota.add({'a', 1}, random);
  rota.add({'b', 3}, random);
  EXPECT_EQ(turns_of(rota, 400, random), (std::map<char, int>{{'a', 100}, {'b', 300}}));
  rota.add({'c', 1}, random);
  EXPECT_EQ(turns_of(rota, 100, random), (std::map<char, int>{{'c', 100}}));
  rota.keep(1);
  EXPECT_EQ(turns_of(rota, 2, random), (std::map<char, int>{{'b', 2}}));
}

TEST(Redraws, ChangeOnlySoManyChoicesOfTheirKindFromTheirStepOn) {
  const Redraw redraw{OpenChoice::Kind::weak, 10, 2};
  Redraws redraws({.strategy = strategy::Sampled{.deviations = {redraw}}});
  const OpenChoice weak{.kind = OpenChoice::Kind::weak, .options = 2};
  EXPECT_EQ(redraws.option_for(weak, 9), std::nullopt);
  EXPECT_EQ(redraws.option_for({.kind = OpenChoice::Kind::pick, .options = 2}, 10), std::nullopt);
  EXPECT_EQ(redraws.option_for(weak, 10), 1U);
  EXPECT_EQ(redraws.option_for(weak, 11), 1U);
  EXPECT_EQ(redraws.option_for(weak, 12), std::nullopt);
}

Summary fuzz(const model::Test& test, Corpus& corpus, std::uint64_t runs) {
  ModelExecutor executor(test);
  return search(executor.testbed(),
                {.settings = {.strategy = "feedback", .corpus = &corpus},
                 .runs = runs,
                 .on_finding = [](const ConfirmedFailure& /*failure*/) { ADD_FAILURE(); },
                 .on_warning = [](const SearchWarning& /*warning*/) { ADD_FAILURE(); }});
}

TEST(Fuzzer, CountsThePairsThatItHasSeenInBothOrders) {
  const Body store = {{EventKind::atomic_store, kX, 11}, {EventKind::atomic_store, kY, 12}};
  const Body load = {{EventKind::atomic_load, kY, 21}, {EventKind::atomic_load, kX, 22}};
  Corpus corpus;
  const Reach reach = fuzz({{{store}, {load}}}, corpus, 200).reach;
  EXPECT_EQ(reach.pairs, 2U);
  EXPECT_EQ(reach.pairs_in_both_orders, 2U);
  EXPECT_GE(reach.places, 4U);
  EXPECT_GT(reach.runs_to_last_novelty, 1U);
}

TEST(Fuzzer, GoesOnFromItsCorpusWithOtherRuns) {
  const model::Test test = counter(3, 3, kLockedIncrement);
  Corpus corpus;
  const Summary first = fuzz(test, corpus, 1);
  const std::uint64_t seed_of_first = corpus.entries.at(0).seed;
  Corpus copy = corpus;
  const Summary second = fuzz(test, corpus, 300);
  EXPECT_EQ(corpus.runs, 301U);
  EXPECT_EQ(second.reach.earlier_runs, 1U);
  EXPECT_GT(second.reach.behaviours, first.reach.behaviours);
  EXPECT_EQ(corpus.behaviours.size(), second.reach.behaviours);
  EXPECT_GT(std::ranges::count(corpus.entries, seed_of_first, &CorpusEntry::seed), 0);
  EXPECT_EQ(fuzz(test, copy, 300).reach.runs_to_last_novelty, second.reach.runs_to_last_novelty);
}

/// The functions are families 1 and 2. In the present build all has moved down by ten lines, the
/// first function has a new step in its middle, and the second is gone.
TEST(Corpus, OfAnOlderBuildIsMappedByPlaces) {
  const auto place = [](std::uint32_t number) { return LocationId{number}; };
  const std::vector<SourcePlace> old = {{1, 10, place(1)}, {1, 20, place(2)}, {2, 30, place(3)}};
  const std::vector<SourcePlace> now = {{1, 20, place(7)}, {1, 24, place(8)}, {1, 31, place(9)}};
  Corpus corpus{.behaviours = {{place(1), place(2)}, {place(1), place(3)}},
                .entries = {{.schedule = {.deviations = {Hold{{.at = place(3)}},
                                                         Hold{{.at = place(2)}, {place(1)}}}}}}};
  carry_over(corpus, old, now);
  ASSERT_EQ(corpus.behaviours.size(), 1U);
  EXPECT_EQ(corpus.behaviours.front().hash(), (Behaviour{place(7), place(9)}).hash());
  ASSERT_EQ(corpus.entries.at(0).schedule.deviations.size(), 1U);
  const Hold& hold = std::get<Hold>(corpus.entries.front().schedule.deviations.front());
  EXPECT_EQ(hold.start.at, place(9));
  EXPECT_EQ(hold.release.until, place(7));
}

}  // namespace
}  // namespace stressmin::model
