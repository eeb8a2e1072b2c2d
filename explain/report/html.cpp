// The page itself is page.html. This file only gives it its data, which it shows as text.

#include "explain/report/html.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "explain/report/cause_text.hpp"
#include "explain/report/counterexample.hpp"
#include "explain/report/critical_events.hpp"
#include "explain/report/failure_text.hpp"
#include "explain/report/smaller_test.hpp"
#include "explain/report/source.hpp"
#include "explain/report/timeline.hpp"
#include "explain/report/waiters.hpp"
#include "explain/report/wording.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kPage =
#include "page.html.inc"
    ;

constexpr std::uint32_t kLinesOfContext = 4;

/// The page stays under 5 MB. Its texts are cut to these lengths, and it holds fewer rows until its
/// data is within the last figure.
constexpr std::size_t kLongestLine = 240;
constexpr std::size_t kLongestText = 20'000;
constexpr std::size_t kMostListItems = 200;
constexpr std::size_t kMostRowsOfAPage = 2000;
constexpr std::size_t kMostBytesOfData = 4'500'000;

std::string cut(std::string text, std::size_t longest = kLongestLine) {
  return text.size() <= longest ? text : text.erase(longest).append("...");
}

Json cut_lines(std::span<const std::string> lines, std::size_t longest = kLongestLine) {
  Json list = Json::array();
  for (const std::string& line : lines.first(std::min(lines.size(), kMostListItems)))
    list.push_back(cut(line, longest));
  if (lines.size() > kMostListItems)
    list.push_back(counted(lines.size() - kMostListItems, "more line"));
  return list;
}

/// Gathers the data of one page.
class PageData {
 public:
  PageData(const Trace& trace, std::size_t most_rows) : trace_(trace), most_rows_(most_rows) {}

  Json gather(const std::string& path) && {
    const Run& run = trace_.run;
    const std::string command =
        "stressmin replay " + shell_word(path) + trace_.program.access.options();
    data_ = {{"title", cut(title_of(trace_.program))},
             {"failure", cut(describe_failure(run), kLongestText)},
             {"size", describe_size(trace_)},
             {"waiters", cut_lines(describe_waiters(run), 4 * kLongestLine)},
             {"output",
              run.output.substr(run.output.size() - std::min(run.output.size(), kLongestText))},
             {"command", cut(command, kLongestText)}};
    add_timelines("failing", run, critical_steps(trace_));
    if (trace_.reduction) add_reduction(*trace_.reduction);
    if (run.failure->violation) {
      data_["orders"] = cut_lines(describe_serial_orders(run));
      data_["test"] = cut_lines(write_as_test(trace_));
    }
    if (!run.is_whole())
      data_["notes"].push_back("This is a long run: " + describe_kept_part(run) + '.');
    data_["frames"] = std::move(frames_);
    return std::move(data_);
  }

 private:
  /// A run has two timelines: what matters, and all that there is room for.
  void add_timelines(const char* name, const Run& run, std::span<const MarkedStep> marks) {
    data_[name] = {{"brief", json_of(run, build_timeline(run, marks))},
                   {"full", json_of(run, build_timeline(run, marks, most_rows_))}};
  }

  Json json_of(const Run& run, const Timeline& timeline) {
    Json rows = Json::array();
    Json headings = Json::object();
    for (const Row& row :
         std::span(timeline.rows).first(std::min(timeline.rows.size(), 2 * most_rows_))) {
      headings[std::to_string(row.thread)] = cut(heading_of(run, row.thread));
      Json stack = Json::array();
      for (const Frames frames : {row.library, row.frames}) {
        for (const SourceLine& frame : frames.first(std::min(frames.size(), most_rows_)))
          stack.push_back(index_of_frame(run, frame));
      }
      rows.push_back({row.thread, row.kind, row.depth, row.marked, row.verb, cut(row.text),
                      cut(row.location), std::move(stack)});
    }
    return {{"prefix", cut_lines(timeline.prefix)},
            {"observers", cut_lines(timeline.observers)},
            {"before", timeline.before},
            {"after", timeline.after},
            {"threads", run.threads.size()},
            {"headings", std::move(headings)},
            {"rows", std::move(rows)}};
  }

  std::size_t index_of_frame(const Run& run, const SourceLine& frame) {
    const std::string text = describe(run, frame);
    const auto [entry, is_new] = frame_indices_.try_emplace(frame.file + text, frames_.size());
    if (is_new)
      frames_.push_back({{"text", cut(text)}, {"line", frame.line}, {"lines", quote(frame)}});
    return entry->second;
  }

  Json quote(const SourceLine& source) {
    const auto [entry, is_new] = sources_.try_emplace(source.file);
    std::vector<std::string>& lines = entry->second;
    std::istringstream file(is_new ? read_source(source.file) : "");
    for (std::string line; std::getline(file, line);) lines.push_back(cut(std::move(line)));
    Json quoted = Json::array();
    for (std::uint64_t line = source.line - std::min(source.line, kLinesOfContext);
         line <=
         std::min<std::uint64_t>(lines.size(), std::uint64_t{source.line} + kLinesOfContext);
         ++line) {
      if (line > 0) quoted.push_back({line, lines[line - 1]});
    }
    return quoted;
  }

  void add_reduction(const Reduction& reduction) {
    const auto point = [](const std::string& pass, std::uint64_t candidates, const RunSize& size) {
      return Json{cut(pass), candidates, size.threads, size.calls, size.preemptions};
    };
    data_["notes"] = cut_lines(reduction.notes, 4 * kLongestLine);
    if (reduction.smaller_test)
      data_["notes"].push_back(cut(describe_smaller_test(reduction), kLongestText));
    Json& progress = data_["progress"] = Json::array({point("recorded", 0, reduction.original)});
    const std::size_t steps = reduction.progress.size();
    for (std::size_t i = 0; i < steps; ++i) {
      const ReductionStep& step = reduction.progress[i];
      if ((steps - 1 - i) % (steps / kMostListItems + 1) == 0)
        progress.push_back(point(step.pass, step.candidates, step.size));
    }
    if (!reduction.cause) return;
    const Cause& cause = *reduction.cause;
    data_["cause"] = cut(explain(trace_.run, cause), kLongestText);
    data_["check"] = cut(describe_check(cause), kLongestText);
    if (const std::vector<MarkedStep> marks = critical_steps_of_passing_run(cause); !marks.empty())
      add_timelines("passing", cause.passing, marks);
  }

  const Trace& trace_;
  std::size_t most_rows_;
  Json data_;
  Json frames_ = Json::array();
  std::map<std::string, std::size_t> frame_indices_;
  std::map<std::string, std::vector<std::string>> sources_;
};

/// With no '<' in it, nothing in the data can end its script element.
std::string embeddable(const Json& data) {
  std::string text;
  for (const char c : data.dump(-1, ' ', true, Json::error_handler_t::replace)) {
    c == '<' ? text.append("\\u003c") : text.append(1, c);
  }
  return text;
}

}  // namespace

void write_html(std::ostream& out, const Trace& trace, const std::string& path) {
  std::string data;
  for (std::size_t rows = kMostRowsOfAPage;
       rows > 0 && (data.empty() || data.size() > kMostBytesOfData); rows /= 4)
    data = embeddable(PageData(trace, rows).gather(path));
  constexpr std::string_view kSlot = "{{data}}";
  out << kPage.substr(0, kPage.find(kSlot)) << data
      << kPage.substr(kPage.find(kSlot) + kSlot.size());
}

}  // namespace stressmin
