#include "replay/outcome/stable_names.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "replay/outcome/racing_events.hpp"
#include "trace/names.hpp"
#include "trace/sameness.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kLongestCheck = 120;

/// Code without symbols goes by the name of its module.
std::string place_name(const Run& run, Frames frames) {
  const SourceLine* frame = chief_frame(frames);
  if (frame != nullptr && !frame->function.empty())
    return std::string(without_lambda(frame->function));
  if (run.modules.empty()) return {};
  return std::string(file_name(run.modules[frame == nullptr ? 0 : frame->code.module].path));
}

std::string place_name(const Run& run, CallStackIndex stack) {
  return place_name(run, stack == kNone ? Frames() : run.call_stacks[stack].source);
}

StableName name_of_race(const std::string& object, const std::string& one,
                        const std::string& other) {
  std::string name = without_instance(object);
  // Indices and offsets go, but not the digits of an identifier.
  for (std::size_t at = 0; (at = name.find_first_of("[+-", at)) != std::string::npos;) {
    ++at;
    name.erase(at, name.find_first_not_of("0123456789", at) - at);
  }
  return {"race", (name.empty() ? "memory" : name) + " in " + std::min(one, other) + " and " +
                      std::max(one, other)};
}

/// Returns the first line of a message, without the values that a check has compared.
std::string text_of_check(const std::string& message) {
  std::string text =
      without_numbers(message.substr(0, std::min(message.find(" ("), message.find('\n'))));
  // A line of a file must not end in the middle of a character.
  if (text.size() > kLongestCheck) text.resize(text.rfind(' ', kLongestCheck) + 1);
  return text;
}

std::string functions_of_hang(const Run& run) {
  const Wrappers wrappers(run);
  std::set<std::string> functions;
  for (const Waiter* waiter : chief_waiters(*run.failure)) {
    // A run that only outlasts the others may be stopped anywhere.
    const bool is_anywhere = waiter->spinning && run.failure->is_endless_run();
    functions.insert(place_name(
        run, waiter->call_stack == kNone || is_anywhere
                 ? Frames()
                 : wrappers.callers_of(run.call_stacks[waiter->call_stack], waiter->operation)));
  }
  std::string text;
  for (const std::string& function : functions) text += (text.empty() ? "in " : " and ") + function;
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
  if (!failure.waiters.empty()) return {type, functions_of_hang(run)};
  if (failure.violation) return {type, failure.violation->method + " in " + place};
  std::string what = failure.kind == FailureKind::assertion ? text_of_check(failure.message)
                                                            : failure.variety + ' ';
  if (failure.kind == FailureKind::exit) what += text_of_check(last_line_of(run.output));
  return {type, what + "in " + place};
}

StableName stable_name_of(const Run& run, const DetectorReport& race) {
  const DetectorReport::Access& first = race.accesses.front();
  const ObjectName* object = object_at(run, first.address, first.event);
  return name_of_race(object == nullptr ? "" : object->name, place_name(run, first.call_stack),
                      place_name(run, race.accesses.back().call_stack));
}

}  // namespace stressmin
