#include "replay/outcome/stable_names.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <regex>
#include <set>
#include <sstream>

#include "replay/outcome/racing_events.hpp"
#include "trace/names.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kLongestCheck = 200;
constexpr std::size_t kLongestMessage = 1000;

/// Returns the first string of the case of Catch2 or doctest that the line is in.
std::string title_of_case(const SourceLine& frame) {
  std::ifstream source(frame.file);
  std::string title;
  bool is_due = false;
  std::string line;
  for (std::uint32_t number = 1; number <= frame.line && std::getline(source, line); ++number) {
    const std::size_t open = line.find('"');
    is_due |= std::min(line.find(kTestCase), line.find("SCENARIO")) < open;
    if (!is_due || open == std::string::npos) continue;
    is_due = false;
    std::istringstream(line.substr(open)) >> std::quoted(title);
  }
  return title;
}

/// Many tests have a `main` or a case, so those two need more than their names.
std::string function_name(const SourceLine& frame) {
  std::string name(without_lambda(frame.function));
  if (name != "main" && name != kTestCase) return name;
  const std::string title = name == "main" ? "" : title_of_case(frame);
  return (title.empty() ? name : '"' + title + '"') + (frame.file.empty() ? "" : " of ") +
         std::string(file_name(frame.file));
}

/// Code without symbols goes by the name of its module.
std::string place_name(const Run& run, Frames frames) {
  const SourceLine* frame = chief_frame(frames);
  if (frame != nullptr && !frame->function.empty()) return function_name(*frame);
  if (run.modules.empty()) return {};
  return std::string(file_name(run.modules[frame == nullptr ? 0 : frame->code.module].path));
}

std::string place_name(const Run& run, CallStackIndex stack) {
  return place_name(run, stack == kNone ? Frames() : run.call_stacks[stack].source);
}

/// Indices and offsets go, but not the digits of an identifier.
std::string without_indices(const std::string& object) {
  std::string name = without_instance(object);
  for (std::size_t at = 0; (at = name.find_first_of("[+-", at)) != std::string::npos;) {
    ++at;
    name.erase(at, name.find_first_not_of("0123456789", at) - at);
  }
  return name.empty() ? "memory" : name;
}

StableName name_of_race(const std::string& object, const std::string& one,
                        const std::string& other) {
  return {"race",
          without_indices(object) + " in " + std::min(one, other) + " and " + std::max(one, other)};
}

/// One function may check, or wait, for many callers.
std::string place_and_caller(const Run& run, Frames frames) {
  std::string place = place_name(run, frames);
  const auto caller = std::ranges::find_if(frames, [&](const SourceLine& frame) {
    const bool is_frameworks = frame.function == "main" && frame.file.empty();
    return !frame.function.empty() && !is_frameworks && function_name(frame) != place;
  });
  return caller == frames.end() ? place : place + " from " + function_name(*caller);
}

/// Returns a message on one line and without the values that a check has compared. A number becomes
/// a sign, unless it is part of a name.
std::string text_of_check(const std::string& message) {
  static const std::regex values(R"(\n *(Which is|Actual):[^\n]*| \([^()]*\)$)");
  static const std::regex number(R"(-?\b\d[\w.]*)");
  static const std::regex space(R"(\s+)");
  std::string text = std::regex_replace(message.substr(0, kLongestMessage), values, "");
  text = std::regex_replace(std::regex_replace(text, number, "#") + ' ', space, " ");
  // A line of a file must not end in the middle of a character.
  if (text.size() > kLongestCheck) text.resize(text.rfind(' ', kLongestCheck) + 1);
  return text == " " ? "" : text;
}

std::string waits_of_hang(const Run& run) {
  const Wrappers wrappers(run);
  std::set<std::string> waits;
  for (const Waiter* waiter : chief_waiters(*run.failure)) {
    // A run that only outlasts the others may be stopped anywhere.
    const bool is_anywhere = waiter->spinning && run.failure->is_endless_run();
    const ObjectName* object =
        waiter->spinning ? nullptr : object_at(run, waiter->address, run.events.size());
    waits.insert(
        (object == nullptr ? "in " : without_indices(object->name) + " in ") +
        place_and_caller(run, waiter->call_stack == kNone || is_anywhere
                                  ? Frames()
                                  : wrappers.callers_of(run.call_stacks[waiter->call_stack],
                                                        waiter->operation)));
  }
  std::string text;
  for (const std::string& wait : waits) text.append(text.empty() ? "" : " and ").append(wait);
  return text;
}

std::string last_line_of(std::string_view output) {
  while (output.ends_with('\n')) output.remove_suffix(1);
  return std::string(output.substr(output.rfind('\n') + 1));
}

}  // namespace

StableName stable_name_of_failure(const Run& run) {
  const Failure& failure = *run.failure;
  const std::string place = place_name(run, failure.call_stack);
  if (failure.kind == FailureKind::race && !failure.mentions.empty()) {
    const std::vector<std::uint32_t> events = racing_events(run);
    return name_of_race(events.empty() ? "" : object_of(run, events.front()), place,
                        place_name(run, failure.mentions.front().call_stack));
  }
  const std::string type(run.stall.thread != kNone ? "stall" : name_of(failure.kind));
  if (!failure.waiters.empty()) return {type, waits_of_hang(run)};
  if (failure.violation) return {type, failure.violation->method + " in " + place};
  std::string what = failure.kind == FailureKind::assertion ? text_of_check(failure.message)
                                                            : failure.variety + ' ';
  // The program has said itself what is wrong, if anything has.
  if (failure.kind == FailureKind::exit || failure.variety == "SIGABRT")
    what += text_of_check(last_line_of(run.output));
  return {type, what + "in " +
                    place_and_caller(run, failure.call_stack == kNone
                                              ? Frames()
                                              : run.call_stacks[failure.call_stack].source)};
}

StableName stable_name_of(const Run& run, const DetectorReport& race) {
  const DetectorReport::Access& first = race.accesses.front();
  const ObjectName* object = object_at(run, first.address, first.event);
  return name_of_race(object == nullptr ? "" : object->name, place_name(run, first.call_stack),
                      place_name(run, race.accesses.back().call_stack));
}

}  // namespace stressmin
