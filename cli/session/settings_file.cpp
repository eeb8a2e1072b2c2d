// From TOML to assignments.

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "cli/session/settings.hpp"
#include "os/error.hpp"

namespace stressmin {
namespace {

/// The parser recurses for each part of a dotted key, with no limit of its own.
constexpr std::ptrdiff_t kMostDots = 2000;
constexpr std::size_t kLargestFile = 64 * 1024;

std::string text_of(const toml::node& node, const Assignment& assignment) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (const auto* number = node.as_floating_point()) return fmt::to_string(number->get());
  if (const auto* truth = node.as_boolean()) return fmt::to_string(truth->get());
  throw Error(assignment.origin + ": " + assignment.key + " needs a name, a number, true or false");
}

struct Flattener {
  void add(const toml::table& table, const std::string& prefix) {
    for (const auto& [key, node] : table) {
      const toml::source_index line = key.source().begin.line;
      Assignment assignment{prefix + std::string(key.str()), {}, fmt::format("{}:{}", name, line)};
      if (const toml::table* inner = node.as_table()) {
        // The table by itself comes first, so that a wrong name is blamed on the line that has it.
        lines.emplace_back(line, assignment);
        add(*inner, assignment.key + '.');
        continue;
      }
      if (node.is_array_of_tables()) {
        for (const toml::node& element : *node.as_array()) {
          const toml::source_index start = element.source().begin.line;
          lines.push_back({start, {assignment.key, {}, fmt::format("{}:{}", name, start)}});
          add(*element.as_table(), assignment.key + '.');
        }
        continue;
      }
      if (const toml::array* list = node.as_array()) {
        for (const toml::node& element : *list)
          assignment.values.push_back(text_of(element, assignment));
      } else {
        assignment.values.push_back(text_of(node, assignment));
      }
      lines.emplace_back(line, std::move(assignment));
    }
  }

  const std::string& name;
  std::vector<std::pair<toml::source_index, Assignment>> lines;
};

}  // namespace

std::vector<Assignment> parse_settings(std::string_view text, const std::string& name) {
  if (text.size() > kLargestFile || std::ranges::count(text, '.') > kMostDots)
    throw Error(name + " is too large for a settings file");
  if (text.find('\0') != std::string_view::npos)
    throw Error(name + " is not text in UTF-8; save it as that");
  Flattener flattener{name};
  try {
    flattener.add(toml::parse(text), "");
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("{}:{}: not valid TOML: {}", name, error.source().begin.line,
                            error.description()));
  }
  if (flattener.lines.empty())
    throw Error(name + " has no settings; leave out --settings, or tune again");
  std::ranges::stable_sort(flattener.lines, {}, [](const auto& line) { return line.first; });
  std::vector<Assignment> assignments;
  assignments.reserve(flattener.lines.size());
  for (auto& [line, assignment] : flattener.lines) assignments.push_back(std::move(assignment));
  return assignments;
}

}  // namespace stressmin
