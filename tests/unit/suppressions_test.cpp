#include <gtest/gtest.h>

#include "os/error.hpp"
#include "search/known/known_findings.hpp"

namespace stressmin {
namespace {

TEST(Suppressions, MatchAsInThreadSanitizer) {
  const auto matches = [](const char* pattern, const char* name) {
    return Suppression{"race", pattern}.matches(name);
  };
  for (const char* pattern :
       {"bar", "^foo", "baz$", "^foobarbaz$", "foo*baz", "*", "^*bar*$", "f*b*z$"})
    EXPECT_TRUE(matches(pattern, "foobarbaz")) << pattern;
  for (const char* pattern : {"^bar", "bar$", "baz*foo", "^foobar$", "Foo", "ba$"})
    EXPECT_FALSE(matches(pattern, "foobarbaz")) << pattern;
  EXPECT_FALSE(matches("*", ""));
}

TEST(Suppressions, AreReadAsPeopleSaveThem) {
  const Suppressions entries = parse_suppressions(
      "\xEF\xBB\xBF# known\r\n\r\n  race:std::map<int, int> \t\r\ncalled_from_lib:libz.so\nstall:x",
      "s");
  ASSERT_EQ(entries.size(), 3U);
  EXPECT_EQ(entries.front().text(), "race:std::map<int, int>");
  EXPECT_EQ(entries.back().text(), "stall:x");
}

TEST(Suppressions, ThatAreBadAreRefusedWithTheirLine) {
  for (const char* line : {"raec:foo", "race", "race:", "race :foo"}) {
    try {
      parse_suppressions(std::string("# fine\nrace:a\n") + line, "s.txt");
      ADD_FAILURE() << line;
    } catch (const Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("s.txt:3: ")) << error.what();
    }
  }
}

TEST(Suppressions, AreNamedAmongOtherOptions) {
  EXPECT_EQ(suppressions_file_in("a=1:suppressions=x.txt,b=2"), "x.txt");
  EXPECT_EQ(
      suppressions_file_in("suppressions=x log_path='a suppressions=y' suppressions=\"a: b\""),
      "a: b");
  EXPECT_EQ(suppressions_file_in("print_suppressions=1"), "");
}

stressmin::Run failing_check(std::uint32_t line, const std::string& message) {
  SourceLine check{"Queue::pop", "/src/queue.cpp", line};
  check.linkage_name = "_ZN3lib5Queue3popEv";
  return {.modules = {{"/build/test"}},
          .call_stacks = {{.source = {check, {"main", "/src/main.cpp", 3}}}},
          .failure = Failure{.message = message, .call_stack = 0}};
}

TEST(KnownFindings, AreMatchedByAnyFrameButOnlyForTheirKind) {
  const auto is_known = [](const char* entry) {
    return KnownFindings(parse_suppressions(entry, "s"), false)
        .entry_for_failure(failing_check(10, "size > 0"))
        .has_value();
  };
  for (const char* entry :
       {"assertion:^main$", "assertion:queue.cpp", "assertion:^lib::Queue::pop()$"})
    EXPECT_TRUE(is_known(entry)) << entry;
  for (const char* entry :
       {"race:main", "deadlock:*", "stall:*", "assertion:push", "assertion:size"})
    EXPECT_FALSE(is_known(entry)) << entry;
}

TEST(KnownFindings, GetEntriesThatOutliveEditsAndMatchNoOtherCheck) {
  const std::string entry =
      KnownFindings({}, true).entry_for_failure(failing_check(10, "size > 0 (0 vs 0)")).value();
  EXPECT_EQ(entry, "assertion:^size > # in Queue::pop from main of main.cpp$");
  KnownFindings known(parse_suppressions(entry, "s"), false);
  EXPECT_EQ(known.entry_for_failure(failing_check(25, "size > 0 (-1 vs 0)")), entry);
  for (const char* other : {"head != nullptr", "size2 > 0"})
    EXPECT_EQ(known.entry_for_failure(failing_check(10, other)), std::nullopt) << other;
  stressmin::Run elsewhere = failing_check(10, "size > 0");
  elsewhere.call_stacks.front().source.back().function = "drain";
  EXPECT_EQ(known.entry_for_failure(elsewhere), std::nullopt);
}

}  // namespace
}  // namespace stressmin
