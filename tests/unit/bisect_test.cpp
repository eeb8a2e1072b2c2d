#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <string>

#include "ddmin/bisect.hpp"
#include "trace/hash.hpp"

namespace stressmin {
namespace {

using Kept = std::set<std::size_t>;

/// A test that fails while `fails` holds of the items that are left.
struct Subject {
  Subject(std::size_t count, std::function<bool(const Kept&)> predicate)
      : fails(std::move(predicate)) {
    for (std::size_t item = 0; item < count; ++item) kept.insert(item);
  }

  Remover remover() {
    return [this](std::span<const Items> offers) -> std::optional<std::size_t> {
      for (std::size_t i = 0; i < offers.size(); ++i) {
        Kept left = kept;
        for (const std::size_t item : offers[i]) left.erase(item);
        std::string& step = steps.emplace_back();
        for (const std::size_t item : left) step += std::to_string(item + 1);
        step += fails(left) ? " F" : " P";
        if (!fails(left)) continue;
        kept = left;
        return i;
      }
      return std::nullopt;
    };
  }

  std::function<bool(const Kept&)> fails;
  Kept kept;
  std::vector<std::string> steps;
};

TEST(Bisection, TakesTheEightStepsOfThePapersFigure2) {
  Subject subject(8, [](const Kept& kept) { return kept.contains(2) && kept.contains(5); });
  EXPECT_EQ(bisect({0, 1, 2, 3, 4, 5, 6, 7}, subject.remover()), (Items{2, 5}));  // E3 and E6
  EXPECT_EQ(subject.steps, (std::vector<std::string>{"1234 P", "5678 P", "125678 P", "345678 F",
                                                     "35678 F", "356 F", "35 P", "36 F"}));
}

TEST(Bisection, RemovesTheLastItemIfNoneIsNeeded) {
  Subject subject(5, [](const Kept& /*kept*/) { return true; });
  EXPECT_EQ(minimize_items(5, subject.remover(), [] { return false; }), Items{});
}

TEST(Bisection, IsOneMinimalEvenWhereFailureIsErratic) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Subject subject(12, [&](const Kept& kept) {
      return kept.size() == 12 || std::accumulate(kept.begin(), kept.end(), seed, mix) % 3 == 0;
    });
    const Items left = minimize_items(12, subject.remover(), [] { return false; });
    ASSERT_EQ(Kept(left.begin(), left.end()), subject.kept);
    for (const std::size_t item : left) {
      Kept fewer = subject.kept;
      fewer.erase(item);
      EXPECT_FALSE(subject.fails(fewer)) << "seed " << seed;
    }
  }
}

TEST(Bisection, TriesNothingMoreOnceToldToGiveUp) {
  Subject subject(64, [](const Kept& kept) { return kept.contains(0); });
  const Items left =
      minimize_items(64, subject.remover(), [&] { return subject.steps.size() >= 2; });
  EXPECT_EQ(left.size(), 16U);
}

}  // namespace
}  // namespace stressmin
