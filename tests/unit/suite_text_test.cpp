#include "explain/report/suite_text.hpp"

#include <gtest/gtest.h>

#include <sstream>
#include <string>

namespace stressmin {
namespace {

SuiteResult suite_with_slow_tests(int count) {
  SuiteResult suite;
  for (int number = 0; number <= count; ++number) {
    CaseResult& test = suite.cases.emplace_back();
    test.is_out_of_time = number < count;
    test.test = test.is_out_of_time ? "slow" + std::to_string(number) : "script";
    test.reason = test.is_out_of_time ? "thread 1 was busy" : "it is a script";
  }
  return suite;
}

bool suite_says(const SuiteResult& suite, const std::string& words) {
  std::ostringstream text;
  write_suite(text, suite, {});
  return text.str().find(words) != std::string::npos;
}

TEST(SuiteText, SaysWhereEachOfAFewSlowTestsWas) {
  EXPECT_TRUE(suite_says(suite_with_slow_tests(10), "thread 1 was busy"));
  EXPECT_FALSE(suite_says(suite_with_slow_tests(10), "out of time"));
}

TEST(SuiteText, GivesManySlowTestsOneReasonAndKeepsTheOthers) {
  const SuiteResult suite = suite_with_slow_tests(11);
  EXPECT_FALSE(suite_says(suite, "thread 1 was busy"));
  EXPECT_TRUE(suite_says(suite, "11 tests got no time, or a run had not ended"));
  EXPECT_TRUE(suite_says(suite, "it is a script"));
  EXPECT_EQ(problem_of(suite), "12 tests have no result, among them script: it is a script");
}

}  // namespace
}  // namespace stressmin
