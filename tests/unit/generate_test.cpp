#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "explain/report/source.hpp"
#include "search/generate/check/executing.hpp"
#include "search/generate/check/linearizability.hpp"
#include "search/generate/clusters.hpp"
#include "search/generate/test_builder.hpp"

namespace stressmin {
namespace {

/// Judges calls of a counter that each return the next number, from 1.
class Counting : public ::testing::Test {
 protected:
  void add(std::uint32_t began, std::uint32_t ended, std::uint64_t result) {
    HistoryCall entry{{began, ended}, CallTag{began}};
    entry.digest = result;
    run_.calls.push_back(entry);
  }

  CheckResult rule() {
    return check_linearizability(
        run_,
        [&](std::span<const CallTag> order, std::uint32_t environment_seed) -> const Execution& {
          orders_ += environment_seed == 0 ? 1 : 0;
          serial_.calls.assign(order.size(), {});
          for (std::uint32_t i = 0; i < order.size(); ++i) {
            serial_.calls[i] = {{2 * i + 1, 2 * i + 2}, order[i]};
            serial_.calls[i].digest = i + 1 + (is_unsteady_ ? environment_seed : 0);
          }
          return serial_;
        });
  }

  Execution run_;
  Execution serial_;
  int orders_ = 0;
  bool is_unsteady_ = false;
};

TEST_F(Counting, OverlappingCallsMayTakeEffectInEitherOrder) {
  add(1, 3, 2);
  add(2, 4, 1);
  EXPECT_EQ(rule().kind, CheckResult::Kind::explained);
}

TEST_F(Counting, CallsThatDoNotOverlapMustKeepTheirOrder) {
  add(1, 2, 2);
  add(3, 4, 1);
  EXPECT_EQ(rule().kind, CheckResult::Kind::unexplained);
  EXPECT_EQ(rule().culprit, 0U);
}

TEST_F(Counting, TheCulpritIsWhereTheBestOrderPartsAndHopelessOrdersAreNotRun) {
  for (std::uint32_t i = 1; i <= 8; ++i) add(i, 8 + i, std::min(i, 7U));
  const CheckResult result = rule();
  EXPECT_EQ(result.kind, CheckResult::Kind::unexplained);
  EXPECT_EQ(result.culprit, 7U);
  EXPECT_LT(orders_, 40);  // of 40,320
}

TEST_F(Counting, AnAllowedExceptionMayOrMayNotHaveTakenEffect) {
  add(1, 2, 99);
  run_.calls[0].is_allowed = true;
  add(3, 4, 0);
  for (const std::uint64_t result : {1, 2, 3}) {
    run_.calls[1].digest = result;
    EXPECT_EQ(rule().kind,
              result < 3 ? CheckResult::Kind::explained : CheckResult::Kind::unexplained);
  }
}

TEST_F(Counting, ACallThatBlocksWhereNoSerialOneDoesIsUnexplained) {
  add(1, 3, 1);
  add(2, 0, 0);
  run_.history_end = HistoryEnd::stuck;
  EXPECT_EQ(rule().kind, CheckResult::Kind::unexplained);
}

TEST_F(Counting, RaisesNoAlarmIfSerialResultsVary) {
  add(1, 2, 5);
  is_unsteady_ = true;
  EXPECT_EQ(rule().kind, CheckResult::Kind::unsteady);
}

TEST(Executing, AreTheCallsInProgressOrElseThoseThatOverlapped) {
  using Indices = std::vector<std::size_t>;
  const std::vector<Interval> calls = {{1, 2}, {3, 6}, {4, 5}, {7, 8}};
  EXPECT_EQ(find_executing(calls, 2), (Indices{1, 2}));
  EXPECT_EQ(find_executing(calls, 1), (Indices{1}));
  EXPECT_EQ(find_executing(calls, 3), (Indices{1, 2}));
  EXPECT_EQ(find_executing(calls, std::nullopt), (Indices{1, 2}));
  EXPECT_EQ(find_executing(std::vector<Interval>{{1, 0}, {2, 3}}, std::nullopt), (Indices{0}));
}

TEST(TestBuilder, ChoosesAMethodWithTwoObjectsTwiceAsOftenAndGivesItTwo) {
  const std::vector<feedback::Method> methods = {{}, {.traits = {.takes_object = 1}}};
  const MethodTable method_table(methods);
  Random random(1);
  PrefixPool pool(method_table, random);
  std::uint32_t with_two = 0;
  for (int i = 0; i < 3000; ++i) {
    const GeneratedTest test = build_test(method_table, pool, 0, random);
    ASSERT_EQ(test.threads.size(), 2U);
    const std::uint32_t here = test.threads[0].at(0).method + test.threads[1].at(0).method;
    ASSERT_EQ(test.objects.size(), here == 0 ? 1U : 2U);
    with_two += here;
  }
  EXPECT_NEAR(with_two, 4000, 120);
}

TEST(Clusters, AreReadInTurnsAndListTheirSmallestFirst) {
  Clusterer clusterer;
  for (const std::string path : {"a3", "a1", "a2", "b1", "c1", "c2"}) {
    Trace trace{
        .run = {.threads = std::vector<ThreadRecord>(static_cast<std::size_t>(path[1] - '0')),
                .failure = Failure{.location = path.substr(0, 1)}}};
    clusterer.add(trace, path);
  }
  const Clustering clustering = clusterer.result(1);
  ASSERT_EQ(clustering.clusters.size(), 3U);
  EXPECT_EQ(clustering.clusters[0].members[0].path, "a1");
  std::string turns;
  for (const std::string& path : clustering.order) turns += path[0];
  std::sort(turns.begin(), turns.begin() + 3);
  std::sort(turns.begin() + 3, turns.begin() + 5);
  EXPECT_EQ(turns, "abcaca");
}

TEST(WrittenCalls, AreSplitAtTheirOwnCommasOnly) {
  const std::string text = without_comments(
      "my_f(0); stressmin::f(\"a,)\", /* ), */ &M<int, 1'000>::g, // f(\n [](int a, int b) { "
      "return a < b; }, ')');");
  const std::vector<WrittenCall> calls = find_calls(text, "f");
  ASSERT_EQ(calls.size(), 1U);
  EXPECT_EQ(calls[0].begin, 9U);
  EXPECT_EQ(calls[0].arguments,
            (std::vector<std::string>{"\"a,)\"", "&M<int, 1'000>::g",
                                      "[](int a, int b) { return a < b; }", "')'"}));
  EXPECT_TRUE(find_calls("f(never, closed", "f").empty());
}

}  // namespace
}  // namespace stressmin
