#include "cli/reproduce/delay_patch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "ddmin/numbers/outline.hpp"
#include "explain/report/source.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostOptionsOfAPoint = 6;

bool has_cpp_frame(const Run& run) {
  return std::ranges::any_of(run.call_stacks, [](const CallStack& stack) {
    return std::ranges::any_of(stack.source, [](const SourceLine& frame) {
      return is_source_file(frame.file) && !frame.file.ends_with(".c");
    });
  });
}

std::string statement_for(const TimedDelay& delay) {
  std::string sleep = fmt::format("usleep({});", delay.length.count());
  if (delay.end == TimedDelay::kAll) return sleep;
  return fmt::format("{{ static int arrivals; if (__sync_fetch_and_add(&arrivals, 1) {}) {} }}",
                     delay.end == delay.first + 1 ? fmt::format("== {}", delay.first)
                                                  : fmt::format("< {}", delay.end),
                     sleep);
}

}  // namespace

DelayPatch::DelayPatch(const Trace& trace) : has_cpp_(has_cpp_frame(trace.run)) {
  const std::vector<DelayPoint> points = delay_points_of(trace);
  for (std::size_t number = 0; number < points.size(); ++number)
    add_options(points[number], number);
}

void DelayPatch::add_options(const DelayPoint& point, std::size_t number) {
  const std::size_t first = places_.size();
  for (const DelayPoint::Line& line : point.lines) {
    const fs::path file = fs::weakly_canonical(line.source.file);
    if (!sources_.contains(file)) {
      const bool is_c = file.extension() == ".c" || (file.extension() == ".h" && !has_cpp_);
      sources_.try_emplace(file, read_source(file),
                           is_c ? DelaySites::Language::c : DelaySites::Language::cpp);
    }
    const DelaySites& sites = sources_.at(file);
    for (const DelaySite& site : line.is_inside ? sites.inside(line.source.line, line.hint)
                                                : sites.before(line.source.line, line.hint)) {
      const auto is_same = [&](const Place& place) {
        return place.file == file && place.site == site;
      };
      if (places_.size() - first == kMostOptionsOfAPoint ||
          std::ranges::any_of(std::span(places_).subspan(first), is_same))
        continue;
      places_.push_back({file, site, line.source});
      places_.back().line.line = site.line;
      options_.push_back({number, point.turns, point.is_hold, line.arrivals});
    }
  }
}

/// Each delay is four numbers: its option, its length, and the arrivals that it is for. Without
/// any, it tells of the first arrivals and then of ever fewer.
std::string DelayPatch::helper() {
  return R"(#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
void stressmin_delay(int option, int* arrivals) {
  const int arrival = __sync_fetch_and_add(arrivals, 1);
  char* list = getenv("STRESSMIN_DELAYS");
  if (list == NULL && (arrival < 256 || (arrival & (arrival + 1)) == 0))
    dprintf(2, "\nstressmin_delay %d %d\n", option, arrival + 1);
  while (list != NULL && *list != 0) {
    long numbers[4];
    for (int i = 0; i < 4; ++i) numbers[i] = strtol(list, &list, 10);
    if (numbers[0] == option && arrival >= numbers[2] && arrival < numbers[3]) usleep(numbers[1]);
  }
}
)";
}

VariableChange DelayPatch::environment_for(const TimedDelays& delays) {
  std::string list;
  for (const TimedDelay& delay : delays)
    list += fmt::format(" {} {} {} {}", delay.option, delay.length.count(), delay.first, delay.end);
  return {VariableChange::Kind::set, "STRESSMIN_DELAYS", list};
}

NativeBuild::Texts DelayPatch::texts_for_trials() {
  std::multimap<std::size_t, std::string> statements;
  for (std::size_t option = 0; option < places_.size(); ++option)
    statements.emplace(
        option, fmt::format("{{ static int arrivals; stressmin_delay({}, &arrivals); }}", option));
  return texts_with(statements, "void stressmin_delay(int, int*);");
}

NativeBuild::Texts DelayPatch::texts_for(const TimedDelays& delays) {
  std::multimap<std::size_t, std::string> statements;
  for (const TimedDelay& delay : delays) statements.emplace(delay.option, statement_for(delay));
  // To include its header first would come before a macro such as _GNU_SOURCE.
  return texts_with(statements, "int usleep(unsigned int);");
}

NativeBuild::Texts DelayPatch::texts_with(const std::multimap<std::size_t, std::string>& statements,
                                          const std::string& declaration) {
  std::map<fs::path, std::vector<Delay>> by_file;
  for (const auto& [option, statement] : statements)
    by_file[places_[option].file].push_back({places_[option].site, statement});
  NativeBuild::Texts texts;
  old_lines_.clear();
  for (const auto& [file, delays] : by_file) {
    DelayedSource source = sources_.at(file).with(delays, declaration, file.extension() == ".h");
    texts[file] = std::move(source.text);
    old_lines_[file] = std::move(source.old_lines);
  }
  return texts;
}

bool DelayPatch::drop_options_in(const std::string& errors) {
  const std::size_t before = places_.size();
  for (std::size_t option = before; option-- > 0;) {
    const Place& place = places_[option];
    const std::vector<std::uint32_t>& lines = old_lines_.at(place.file);
    const std::uint32_t last =
        std::max(place.site.line, sources_.at(place.file).line_at(place.site.end));
    bool is_named = false;
    for (std::size_t line = 1; line < lines.size(); ++line) {
      is_named |= lines[line] >= place.site.line && lines[line] <= last &&
                  errors.find(fmt::format("{}:{}:", place.file.filename().string(), line)) !=
                      std::string::npos;
    }
    if (!is_named) continue;
    places_.erase(places_.begin() + static_cast<std::ptrdiff_t>(option));
    options_.erase(options_.begin() + static_cast<std::ptrdiff_t>(option));
  }
  return places_.size() < before;
}

void DelayPatch::count_arrivals(const std::string& output) {
  std::istringstream words(output);
  for (std::string word; words >> word;) {
    std::size_t option = 0;
    std::uint32_t arrivals = 0;
    if (word == "stressmin_delay" && words >> option >> arrivals && option < options_.size())
      options_[option].arrivals = std::max(options_[option].arrivals, arrivals);
  }
}

/// What was inserted before a line has that line's old number too.
std::uint32_t DelayPatch::new_line_of(const std::string& name_of_file, std::uint32_t line) const {
  for (const auto& [file, lines] : old_lines_) {
    if (file.filename() == name_of_file)
      return static_cast<std::uint32_t>(std::ranges::upper_bound(lines, line) - lines.begin() - 1);
  }
  return line;
}

}  // namespace stressmin
