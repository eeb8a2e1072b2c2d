#include <cstdlib>
#include <sstream>

#include "explain/report/terminal_text.hpp"
#include "explain/report/text.hpp"
#include "explain/report/wording.hpp"
#include "os/files.hpp"
#include "tests/sandbox.hpp"
#include "trace/format/file.hpp"

namespace stressmin {
namespace {

using testing::source_path;

Trace sample(const std::string& name) {
  return load_trace(source_path("tests/samples/format1_" + name + ".bin"));
}

std::string text_of(const Trace& trace, const TextStyle& style) {
  std::ostringstream out;
  write_text(out, trace, "trace.min.bin", style);
  return out.str();
}

using Report = ::testing::TestWithParam<const char*>;

// Set UPDATE_GOLDEN_FILES=1 to accept a change of format.
TEST_P(Report, MatchesItsGoldenFile) {
  const std::string golden = source_path("tests/samples/" + std::string(GetParam()) + ".txt");
  const std::string text = text_of(sample(GetParam()), {.width = 120});
  if (std::getenv("UPDATE_GOLDEN_FILES") != nullptr) write_file(golden, text);
  EXPECT_EQ(text, read_file(golden));
}

TEST_P(Report, FitsANarrowTerminal) {
  for (const std::size_t width : {50, 80}) {
    std::istringstream lines(text_of(sample(GetParam()), {.width = width}));
    for (std::string line; std::getline(lines, line);) EXPECT_LE(width_of(line), width) << line;
  }
}

INSTANTIATE_TEST_SUITE_P(, Report,
                         ::testing::Values("account", "airline_tickets", "lock_order",
                                           "use_after_free", "mutual_spin", "stripped"),
                         [](const auto& each) { return each.param; });

TEST(UsersText, CannotSteerTheTerminal) {
  const std::string attack = "\x1b[2J\r\a\xc2\x9b\xe2\x80\xae\xff";
  Trace trace = sample("account");
  trace.program.test = trace.run.failure->message = trace.run.failure->location = trace.run.output =
      attack;
  for (Call& call : trace.run.calls) call.text = attack;
  for (ObjectName& object : trace.run.objects) object.name = attack;
  for (CallStack& call_stack : trace.run.call_stacks) call_stack.source = {{attack, attack, 1}};
  std::ostringstream events;
  write_events(events, trace.run);
  const std::string text = text_of(trace, {}) + events.str();
  EXPECT_EQ(text.find_first_of("\x1b\r\a\x9b\xae\xff"), std::string::npos);
  EXPECT_TRUE(testing::contains(text, R"(\x1b[2J\x0d\x07\u009b\u202e\xff)"));
}

TEST(UsersText, IsOneWordInACommand) {
  EXPECT_EQ(shell_word("a/trace.min.bin"), "a/trace.min.bin");
  EXPECT_EQ(shell_word("it's $(here).bin"), R"('it'\''s $(here).bin')");
  EXPECT_EQ(shell_word("-x.bin"), "./-x.bin");
}

}  // namespace
}  // namespace stressmin
