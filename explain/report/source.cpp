#include "explain/report/source.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>

namespace stressmin {
namespace {

constexpr std::string_view kSpace = " \t\r\n";
constexpr std::string_view kNamespace = "stressmin::";

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Returns the position after the character at `at`, or after the literal that begins there.
std::size_t skip(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const bool separates_digits =
      at > 0 && std::isxdigit(static_cast<unsigned char>(text[at - 1])) != 0;
  if (quote != '"' && (quote != '\'' || separates_digits)) return at + 1;
  for (++at; at < text.size() && text[at] != quote && text[at] != '\n'; ++at)
    at += text[at] == '\\' ? 1 : 0;
  return std::min(at + 1, text.size());
}

/// `at` is just inside the opening parenthesis. A `<` that touches a name opens a template's
/// arguments, whose commas separate nothing here.
std::optional<WrittenCall> read_arguments(std::string_view text, std::size_t at) {
  WrittenCall call;
  int depth = 0;
  int angles = 0;
  for (std::size_t start = at; at < text.size(); at = skip(text, at)) {
    const char c = text[at];
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '}') --depth;
    if (depth == 0 && c == '<' && is_in_word(text[at - 1])) ++angles;
    if (depth == 0 && c == '>' && angles > 0) --angles;
    if (depth >= 0 && (c != ',' || depth > 0 || angles > 0)) continue;
    call.arguments.emplace_back(trimmed(text.substr(start, at - start)));
    start = call.end = at + 1;
    if (depth < 0) return call;
  }
  return std::nullopt;
}

}  // namespace

std::string read_source(const std::string& path) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {".c", ".h", ".cc", ".hh", ".cpp", ".hpp", ".cxx", ".hxx", ".c++", ".ipp", ".inl", ".tcc"});
  std::error_code ignored;
  if (std::ranges::count(kEndings, std::filesystem::path(path).extension().native()) == 0 ||
      !std::filesystem::is_regular_file(path, ignored)) {
    return {};
  }
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::string> source_lines(std::string_view source) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::size_t kTabWidth = 4;
  if (source.starts_with(kByteOrderMark)) source.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> lines(source.empty() ? 0 : 1);
  if (source.ends_with('\n')) source.remove_suffix(1);
  for (const char c : source) {
    if (c == '\n') {
      lines.emplace_back();
    } else if (c == '\t') {
      lines.back().append(kTabWidth - lines.back().size() % kTabWidth, ' ');
    } else if (c != '\r') {
      lines.back() += c;
    }
  }
  return lines;
}

std::string without_comments(std::string_view source) {
  std::string text;
  for (std::size_t at = 0, next = 0; at < source.size(); at = next) {
    const std::string_view rest = source.substr(at);
    if (rest.starts_with("//")) {
      next = source.find('\n', at);
    } else if (rest.starts_with("/*")) {
      next = std::min(source.find("*/", at + 2), source.size()) + 2;
      text.append(static_cast<std::size_t>(std::ranges::count(rest.substr(0, next - at), '\n')),
                  '\n');
    } else {
      next = skip(source, at);
      text.append(rest.substr(0, next - at));
    }
  }
  return text;
}

std::vector<WrittenCall> find_calls(std::string_view text, std::string_view name) {
  std::vector<WrittenCall> calls;
  for (std::size_t at = 0; at < text.size();) {
    std::optional<WrittenCall> call;
    if (text.substr(at).starts_with(name) && (at == 0 || !is_in_word(text[at - 1]))) {
      const std::size_t open = text.find_first_not_of(kSpace, at + name.size());
      if (open != std::string_view::npos && text[open] == '(')
        call = read_arguments(text, open + 1);
    }
    if (!call) {
      at = skip(text, at);
      continue;
    }
    call->begin = at - (text.substr(0, at).ends_with(kNamespace) ? kNamespace.size() : 0);
    at = call->end;
    calls.push_back(std::move(*call));
  }
  return calls;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace stressmin
