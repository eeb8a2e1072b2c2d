#include "trace/ctest_pattern.hpp"

#include <regex.h>

#include <algorithm>
#include <clocale>

namespace stressmin {
namespace {

std::string literal(char letter) {
  constexpr std::string_view kSpecial = R"(^$.[()|?+*{\)";
  return kSpecial.find(letter) == std::string_view::npos ? std::string{letter}
                                                         : std::string{'\\', letter};
}

/// Takes a set such as "[^]a-z]" off the pattern. CTest has no classes, so a bracket inside it is
/// only a letter.
std::string take_set(std::string_view& pattern) {
  const std::size_t first = pattern.starts_with("[^") ? 2 : 1;
  const std::size_t end = std::min(pattern.find(']', first + 1), pattern.size());
  std::string set(pattern.substr(0, first));
  for (const char letter : pattern.substr(first, end - std::min(first, end)))
    set += letter == '[' ? "[.[.]" : std::string{letter};
  pattern.remove_prefix(std::min(end + 1, pattern.size()));
  return set + ']';
}

/// In CTest a backslash makes any letter literal, and braces are so by themselves.
std::string as_extended_expression(std::string_view pattern) {
  std::string expression;
  while (!pattern.empty()) {
    if (pattern.front() == '[') {
      expression += take_set(pattern);
    } else if (pattern.front() == '\\' && pattern.size() > 1) {
      expression += literal(pattern[1]);
      pattern.remove_prefix(2);
    } else {
      expression += pattern.front() == '{' ? literal('{') : std::string{pattern.front()};
      pattern.remove_prefix(1);
    }
  }
  return expression;
}

}  // namespace

std::string as_ctest_reads(std::string_view output) {
  std::string text;
  while (!output.empty()) {
    const std::size_t end = std::min(output.find_first_of("\n\0", 0, 2), output.size());
    const std::string_view line = output.substr(0, end);
    text.append(line.substr(0, line.find_last_not_of('\r') + 1)).push_back('\n');
    output.remove_prefix(std::min(end + 1, output.size()));
  }
  return text;
}

bool ctest_finds(std::string_view pattern, const std::string& text) {
  // CTest matches bytes, whatever locale the test has chosen.
  const locale_t bytes = ::newlocale(LC_ALL_MASK, "C", nullptr);
  const locale_t before = ::uselocale(bytes);
  regex_t compiled;
  const bool is_valid =
      ::regcomp(&compiled, as_extended_expression(pattern).c_str(), REG_EXTENDED | REG_NOSUB) == 0;
  const bool matches = is_valid && ::regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  if (is_valid) ::regfree(&compiled);
  ::uselocale(before);
  ::freelocale(bytes);
  return matches;
}

}  // namespace stressmin
