// stressmin::check: a stress test inside a GoogleTest TEST. docs/harness.md is the reference.
#pragma once

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include <stressmin/detail/bridge.hpp>
#include <stressmin/stressmin.hpp>

namespace stressmin {
namespace detail {

/// Numbers the checks of a test, from 1 each time that a test starts.
class CheckCounter : public ::testing::EmptyTestEventListener {
 public:
  static int next() {
    static CheckCounter* const counter = [] {
      auto* listener = new CheckCounter;
      ::testing::UnitTest::GetInstance()->listeners().Append(listener);  // which then owns it
      return listener;
    }();
    return ++counter->count_;
  }

 private:
  void OnTestStart(const ::testing::TestInfo& /*test*/) override { count_ = 0; }

  int count_ = 0;
};

inline void report_check(bool passed, const char* text) {
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  if (passed) {
    std::fputs(text, stdout);
  } else {
    GTEST_MESSAGE_AT_(test.file(), test.line(), text, ::testing::TestPartResult::kNonFatalFailure);
  }
}

}  // namespace detail

/// Searches for a schedule on which `body` fails, and makes the minimized report the test's
/// failure. A failed EXPECT_* or ASSERT_* on any thread is such a failure. The body runs only in
/// other processes, each of which starts the program again, filtered to this test.
template <class Body>
void check(Body&& body) {
  const ::testing::TestInfo* test = ::testing::UnitTest::GetInstance()->current_test_info();
  ASSERT_NE(test, nullptr) << "stressmin::check must be called from a TEST";
  const std::string filter = std::string(test->test_suite_name()) + '.' + test->name();
  const int number = detail::CheckCounter::next();
  const std::string name = number == 1 ? filter : filter + '.' + std::to_string(number);
  const detail::CheckRole role = detail::role_of_check(name.c_str());
  if (role == detail::CheckRole::skips) return;
  if (role == detail::CheckRole::drives) {
    return detail::drive_check(name.c_str(), filter.c_str(), detail::report_check);
  }
  const int earlier_results = test->result()->total_part_count();
  // GoogleTest would catch an exception, and the run would pass for finished.
  [&]() noexcept { body(); }();
  if (role == detail::CheckRole::runs) return;
  for (int i = earlier_results; i < test->result()->total_part_count(); ++i) {
    const ::testing::TestPartResult& result = test->result()->GetTestPartResult(i);
    if (result.failed())
      detail::fail_expectation(result.file_name(), result.line_number(), result.message());
  }
  std::exit(EXIT_SUCCESS);
}

}  // namespace stressmin
