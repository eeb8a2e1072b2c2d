#include "search/known/suppressions.hpp"

#include <algorithm>
#include <array>

#include "os/error.hpp"
#include "os/files.hpp"
#include "trace/failure.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kLargestSuppressionFile = std::size_t{16} << 20;

std::vector<std::string_view> all_suppression_types() {
  std::vector<std::string_view> types = {"race_top", "mutex",           "thread",
                                         "signal",   "called_from_lib", "stall"};
  for (auto kind = 0; kind <= static_cast<int>(kLastFailureKind); ++kind)
    types.push_back(name_of(static_cast<FailureKind>(kind)));
  std::ranges::sort(types);
  return types;
}

std::string_view without_margins(std::string_view line) {
  constexpr std::string_view kSpaces = " \t\r";
  line.remove_prefix(std::min(line.find_first_not_of(kSpaces), line.size()));
  return line.substr(0, line.find_last_not_of(kSpaces) + 1);
}

}  // namespace

bool Suppression::matches(std::string_view name) const {
  if (name.empty()) return false;
  std::string_view rest = pattern;
  bool is_anchored = rest.starts_with('^');
  rest.remove_prefix(is_anchored ? 1 : 0);
  const bool ends_with_name = rest.find('$') != std::string_view::npos;
  rest = rest.substr(0, rest.find('$'));
  // As in ThreadSanitizer, each piece between stars takes its first match.
  for (std::size_t star = 0; star != std::string_view::npos; is_anchored = false) {
    star = rest.find('*');
    const std::string_view piece = rest.substr(0, star);
    if (piece.empty() && !is_anchored && star == std::string_view::npos) return true;
    const std::size_t at = name.find(piece);
    if (at == std::string_view::npos || (is_anchored && at != 0)) return false;
    name.remove_prefix(at + piece.size());
    rest.remove_prefix(std::min(piece.size() + 1, rest.size()));
  }
  return !ends_with_name || name.empty();
}

Suppressions parse_suppressions(std::string_view text, const std::string& origin) {
  if (text.find('\0') != std::string_view::npos)
    throw Error(origin + " is not text in UTF-8; save it as that");
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF"; text.starts_with(kByteOrderMark))
    text.remove_prefix(kByteOrderMark.size());
  const std::vector<std::string_view> types = all_suppression_types();
  Suppressions entries;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    const std::string_view line = without_margins(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (line.empty() || line.starts_with('#')) continue;
    const std::string where = origin + ':' + std::to_string(number) + ": ";
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos || std::ranges::count(types, line.substr(0, colon)) == 0) {
      std::string message = where + "a suppression is TYPE:PATTERN, with one of the types";
      for (const std::string_view type : types) message.append(" ").append(type);
      throw Error(message);
    }
    if (colon + 1 == line.size())
      throw Error(where + "the pattern is missing; to suppress all of this type, write *");
    entries.push_back({std::string(line.substr(0, colon)), std::string(line.substr(colon + 1))});
  }
  return entries;
}

Suppressions read_suppressions(const std::string& path) {
  const std::string text = read_file(path, kLargestSuppressionFile + 1);
  if (text.size() > kLargestSuppressionFile)
    throw Error(path + " is larger than 16 MiB, which no file of suppressions may be");
  return parse_suppressions(text, path);
}

std::string suppressions_file_in(std::string_view options) {
  constexpr std::string_view kSeparators = " ,:\n\t\r";
  std::string file;
  for (std::size_t begin = 0;
       (begin = options.find_first_not_of(kSeparators, begin)) != std::string_view::npos;) {
    const std::size_t equals = options.find('=', begin);
    if (equals == std::string_view::npos || equals + 1 == options.size()) break;
    const bool is_quoted = options[equals + 1] == '"' || options[equals + 1] == '\'';
    const std::size_t value = equals + (is_quoted ? 2 : 1);
    const std::size_t end = std::min(
        options.find_first_of(is_quoted ? options.substr(equals + 1, 1) : kSeparators, value),
        options.size());
    if (options.substr(begin, equals - begin) == "suppressions")
      file = options.substr(value, end - value);
    begin = end + 1;
  }
  return file;
}

}  // namespace stressmin
