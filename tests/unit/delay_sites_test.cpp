#include "cli/reproduce/delay_sites.hpp"

#include <gtest/gtest.h>

namespace stressmin {
namespace {

using Language = DelaySites::Language;

/// Returns the text with a delay at the first site of line 2, and without the declaration.
std::string delayed(const std::string& line, bool is_inside, Language language = Language::cpp) {
  const DelaySites sites("#define N 8\n" + line, language);
  const std::vector<DelaySite> found = is_inside ? sites.inside(2, "x") : sites.before(2, "x");
  if (found.empty()) return "";
  const std::string text = sites.with(std::array{Delay{found.front(), "D;"}}, "", false).text;
  return text.substr(text.find("8\n") + 2);
}

TEST(DelaySites, AreBeforeTheStatementThatHasTheVariable) {
  EXPECT_EQ(delayed("void f() { y(); x = 1; }", false), "void f() { y(); D; x = 1; }");
  EXPECT_EQ(delayed("void f() { if (y) x(); else z(); }", false),
            "void f() { if (y) { D; x(); } else z(); }");
  EXPECT_EQ(delayed("void f() { std::thread t([] { x = 1; }); }", false),
            "void f() { std::thread t([] { D; x = 1; }); }");
  EXPECT_EQ(delayed("void f() { for (int i = 0; i < x; ++i) {} }", false),
            "void f() { D; for (int i = 0; i < x; ++i) {} }");
  EXPECT_EQ(delayed("struct S { int x; int y[2] = {1, 2}; };", false), "");
}

TEST(DelaySites, AreBetweenAValueAndItsUse) {
  EXPECT_EQ(delayed("void f() { x = x + 1; }", true, Language::c),
            "void f() { x = ({ __auto_type delayed_ = x + 1; D; delayed_; }); }");
  EXPECT_EQ(delayed("bool f() { return x; }", true),
            "bool f() { { struct Delay { ~Delay() { D; } } delay_; return x; } }");
  EXPECT_EQ(delayed("void f() { ++x; }", true), "");
}

TEST(DelaySites, KeepTheMarginAndTheEndsOfLines) {
  const DelaySites sites("void f() {\r\n\tx(1,\r\n  2);\r\n}\r\n", Language::c);
  const DelayedSource source =
      sites.with(std::array{Delay{sites.before(3, "").at(0), "D;"}}, "int d();", false);
  EXPECT_EQ(source.text, "int d();\r\nvoid f() {\r\n\tD;\r\n\tx(1,\r\n  2);\r\n}\r\n");
  EXPECT_EQ(source.old_lines, (std::vector<std::uint32_t>{0, 1, 1, 2, 2, 3, 4, 5}));
}

}  // namespace
}  // namespace stressmin
