#include "cli/suite/frameworks.hpp"

#include <algorithm>

#include "tests/sandbox.hpp"
#include "trace/printed_check.hpp"

namespace stressmin::testing {
namespace {

const Framework& framework_named(std::string_view name) {
  return *std::ranges::find(all_frameworks(), name, &Framework::name);
}

TEST(Frameworks, GoogleTestsListingLosesItsComments) {
  const Framework& framework = framework_named("GoogleTest");
  const std::string listing =
      "Running main() from gtest_main.cc\nTyped/0.  # TypeParam = int\n  Push\nN/Sized.\n  Pop/0  "
      "# GetParam() = 4\n";
  EXPECT_EQ(framework.read_listing(listing, 0), (Words{"Typed/0.Push", "N/Sized.Pop/0"}));
  EXPECT_EQ(framework.read_listing("[==========] Running 1 test\n", 0), std::nullopt);
  EXPECT_EQ(framework.select({"A.b-c:d"}, 0).front(), "--gtest_filter=A.b?c?d");
}

TEST(Frameworks, ListingOfCatch2Version3IsXml) {
  const std::string listing = R"(starting
<?xml version="1.0" encoding="UTF-8"?>
<MatchingTests>
  <TestCase><Name>a &lt; b, c</Name><Tags>[x]</Tags></TestCase>
</MatchingTests>)";
  const Framework& framework = framework_named("Catch2 3");
  EXPECT_EQ(framework.read_listing(listing, 0), Words{"a < b, c"});
  EXPECT_EQ(framework.select({"a < b, c"}, 0).front(), "a < b\\, c");
}

TEST(Frameworks, ValueOfACatch2OptionSelectsNoCase) {
  const Framework::Arguments parts =
      framework_named("Catch2 3").take_apart({"--rng-seed", "7", "-s", "a\\, b", "-r", "junit"});
  EXPECT_EQ(parts.only_case, "a, b");
  EXPECT_EQ(parts.others, (Words{"--rng-seed", "7", "-s"}));
}

TEST(Frameworks, CasesOfBoostTestAreTheEnabledLeaves) {
  EXPECT_EQ(
      framework_named("Boost.Test")
          .read_listing(
              "top*\nouter*\n    inner*: text*\n        a*\n        b \n    c*\noff \n    d \n", 0),
      (Words{"top", "outer/inner/a", "outer/c"}));
}

std::string check_in(std::string_view output) {
  PrintedCheckReader reader;
  for (const char letter : output) {
    if (const std::optional<Failure> failure = reader.read({&letter, 1}))
      return failure->location + ' ' + failure->message;
  }
  return "";
}

TEST(PrintedCheck, EachFrameworksReportGivesTheLineAndTheExpression) {
  EXPECT_EQ(
      check_in(
          "/a/t.cpp:17: ERROR: CHECK( n == 2 ) is NOT correct!\n  values: CHECK( 1 == 2 )\n\n"),
      "t.cpp:17 n == 2 (1 == 2)");
  EXPECT_EQ(
      check_in(
          "t.cpp:5: \x1b[1;31mFAILED:\n\x1b[0m  REQUIRE( n == 2 )\nwith expansion:\n  1 == 2\n\n"),
      "t.cpp:5 n == 2 (1 == 2)");
  EXPECT_EQ(check_in("t.cpp(9): error: in \"s/c\": check n == 2 has failed [1 != 2]\n"),
            "t.cpp:9 n == 2 (1 != 2)");
  EXPECT_EQ(check_in("  t.c:3: Check n == 2... failed\n"), "t.c:3 n == 2");
}

TEST(PrintedCheck, WarningOrCompilersMessageIsNoFailedCheck) {
  EXPECT_EQ(check_in("t.cpp:17: WARNING: WARN( n == 2 ) is NOT correct!\n\n"), "");
  EXPECT_EQ(check_in("t.cpp:5: FAILED - but was ok:\n  CHECK_NOFAIL( false )\n\n"), "");
  EXPECT_EQ(check_in("t.cpp:5: error: expected ';'\n\n"), "");
}

}  // namespace
}  // namespace stressmin::testing
