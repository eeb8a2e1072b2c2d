#include "explain/report/written_test.hpp"

#include <algorithm>

#include "explain/report/source.hpp"
#include "trace/generated.hpp"

namespace stressmin {
namespace {

/// Returns what follows the first brace, if that is still the innermost open one at the end.
std::string_view open_block(std::string_view text) {
  const std::size_t first = std::min(text.find('{'), text.size());
  int depth = 0;
  for (const char c : text.substr(first)) {
    depth += c == '{' ? 1 : c == '}' ? -1 : 0;
    if (depth == 0) return {};
  }
  return depth == 1 ? text.substr(first + 1) : std::string_view();
}

const SourceLine* line_of_test(const Run& run) {
  for (const Event& event : run.events) {
    const bool is_own = event.kind == EventKind::call_begin ||
                        (event.kind == EventKind::spawn && event.value != kNone &&
                         run.threads[event.value].team == generated::kTeam);
    if (is_own && event.call_stack != kNone && !run.call_stacks[event.call_stack].source.empty())
      return &run.call_stacks[event.call_stack].source.front();
  }
  return nullptr;
}

}  // namespace

WrittenTest find_written_test(const Run& run) {
  const SourceLine* line = line_of_test(run);
  const std::string source = without_comments(line == nullptr ? "" : read_source(line->file));
  const auto line_at = [&](std::size_t at) {
    return 1 + std::ranges::count(std::string_view(source).substr(0, at), '\n');
  };
  for (const WrittenCall& call : find_calls(source, "linearizable")) {
    if (line->line < line_at(call.begin) || line->line > line_at(call.end)) continue;
    WrittenTest declaration{.factory = call.arguments.front()};
    const std::string_view before = std::string_view(source).substr(0, call.begin);
    declaration.preamble =
        trimmed(open_block(before.substr(std::min(before.rfind("STRESS_TEST"), before.size()))));
    for (const WrittenCall& method :
         find_calls(std::string_view(source).substr(call.begin, call.end - call.begin), "method")) {
      if (method.arguments.size() >= 2)
        declaration.methods.emplace(
            method.arguments[0], std::vector(method.arguments.begin() + 1, method.arguments.end()));
    }
    return declaration;
  }
  return {};
}

bool write_picks_in(std::string& text, std::span<const std::uint32_t>& values) {
  const std::vector<WrittenCall> picks = find_calls(text, "pick");
  if (picks.size() > values.size()) return false;
  for (std::size_t i = picks.size(); i-- > 0;)
    text.replace(picks[i].begin, picks[i].end - picks[i].begin, std::to_string(values[i]));
  values = values.subspan(picks.size());
  return true;
}

std::optional<std::vector<std::string>> quote_arguments(std::vector<std::string> shown,
                                                        std::span<const std::string> generators,
                                                        std::span<const std::uint32_t> picks) {
  for (std::string& argument : shown) {
    if (argument == "a" || argument == "b" || argument.empty()) continue;
    if (generators.empty()) return std::nullopt;
    std::string text = generators.front();
    generators = generators.subspan(1);
    const std::vector<WrittenCall> lists = find_calls(text, "one_of");
    if (lists.empty() && find_calls(text, "range").empty()) {
      if (!write_picks_in(text, picks)) return std::nullopt;
      argument = text;
      continue;
    }
    if (picks.empty() || (!lists.empty() && picks.front() >= lists.front().arguments.size()))
      return std::nullopt;
    if (!lists.empty()) argument = lists.front().arguments[picks.front()];
    picks = picks.subspan(1);
  }
  return picks.empty() ? std::optional(shown) : std::nullopt;
}

}  // namespace stressmin
