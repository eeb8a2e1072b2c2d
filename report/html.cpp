// The page itself is page.html. This file only gives it its data, which it shows as text.

#include "report/html.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "report/counterexample.hpp"
#include "report/source.hpp"
#include "report/timeline.hpp"
#include "report/wording.hpp"
#include "trace/event_identity.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kPage =
#include "page.html.inc"
    ;

constexpr std::uint32_t kLinesOfContext = 4;

/// The stacks that rows refer to, each with the lines around its innermost frame.
class QuotedStacks {
 public:
  int add(const Run& run, CallStackIndex call_stack) {
    if (call_stack == kNone || run.call_stacks[call_stack].source.empty()) return -1;
    const auto [entry, is_new] =
        indices_.try_emplace(run.call_stacks[call_stack].stack_hash, list.size());
    if (!is_new) return entry->second;
    const std::vector<SourceLine>& frames = run.call_stacks[call_stack].source;
    Json& added =
        list.emplace_back(Json{{"line", frames.front().line}, {"lines", quote(frames.front())}});
    for (const SourceLine& frame : frames)
      added["frames"].push_back(location_of(run, frame) + "  " + frame.function +
                                (frame.instruction.empty() ? "" : "  " + frame.instruction));
    return entry->second;
  }

  Json list = Json::array();

 private:
  static Json quote(const SourceLine& source) {
    Json lines = Json::array();
    std::istringstream file(read_source(source.file));
    std::string text;
    for (std::uint32_t line = 1; line <= source.line + kLinesOfContext && std::getline(file, text);
         ++line) {
      if (line + kLinesOfContext >= source.line) lines.push_back({line, text});
    }
    return lines;
  }

  std::map<StackHash, int> indices_;
};

Json timeline_of(const Run& run, const Timeline& timeline, QuotedStacks& call_stacks) {
  Json rows = Json::array();
  for (const Row& row : timeline.rows) {
    const CallStackIndex call_stack =
        row.event == kNone ? row.call_stack : run.events[row.event].call_stack;
    rows.push_back({row.thread, row.kind, row.depth, row.marked, row.verb, row.text, row.location,
                    call_stacks.add(run, call_stack)});
  }
  return {
      {"prefix", timeline.prefix}, {"observers", timeline.observers}, {"rows", std::move(rows)}};
}

void add_reduction(Json& data, const Run& run, const Reduction& reduction,
                   QuotedStacks& call_stacks) {
  const auto point = [](const std::string& pass, std::uint64_t candidates, const RunSize& size) {
    return Json{pass, candidates, size.threads, size.calls, size.preemptions};
  };
  data["notes"] = reduction.notes;
  data["progress"] = Json::array({point("recorded", 0, reduction.original)});
  for (const ReductionStep& step : reduction.progress)
    data["progress"].push_back(point(step.pass, step.candidates, step.size));
  if (!reduction.cause) return;
  const Cause& cause = *reduction.cause;
  const std::vector<std::uint32_t> twins = twins_of(run, cause.passing);
  std::vector<std::uint32_t> marked = {cause.missing};
  for (const std::uint32_t event : cause.events) marked.push_back(twins[event]);
  data["cause"] = explain(run, cause);
  data["passing"] = timeline_of(cause.passing, build_timeline(cause.passing, marked), call_stacks);
}

}  // namespace

void write_html(std::ostream& out, const Trace& trace, const std::string& path) {
  QuotedStacks call_stacks;
  Json data = {{"title", title_of(trace.program)},
               {"failure", describe(*trace.run.failure)},
               {"size", describe_size(trace)},
               {"failing", timeline_of(trace.run, build_timeline(trace), call_stacks)},
               {"output", trace.run.output},
               {"command", "stressmin replay " + shell_word(path)}};
  if (trace.reduction) add_reduction(data, trace.run, *trace.reduction, call_stacks);
  if (trace.run.failure->violation) {
    data["orders"] = describe_serial_orders(trace.run);
    data["test"] = write_as_test(trace);
  }
  if (!trace.run.is_whole())
    data["notes"].push_back("This is a long run: " + describe_kept_part(trace.run) + '.');
  data["places"] = std::move(call_stacks.list);

  constexpr std::string_view kSlot = "{{data}}";
  out << kPage.substr(0, kPage.find(kSlot));
  // With no '<' in it, nothing in the data can end its script element.
  for (const char c : data.dump(-1, ' ', true, Json::error_handler_t::replace)) {
    c == '<' ? out << "\\u003c" : out << c;
  }
  out << kPage.substr(kPage.find(kSlot) + kSlot.size());
}

}  // namespace stressmin
