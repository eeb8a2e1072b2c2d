#include "report/wording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "trace/names.hpp"

namespace stressmin {
namespace {

std::string value_of(const Run& run, std::size_t index) {
  const Event& event = run.events[index];
  if (event.size == 0 || event.size > sizeof event.value) return {};
  if (const ObjectName* target = object_at(run, event.value, index);
      target != nullptr && event.size == sizeof(void*)) {
    // The full name of a function or a vtable can run to hundreds of characters.
    constexpr std::size_t kLongestTarget = 40;
    return target->name.size() <= kLongestTarget
               ? '&' + target->name
               : '&' + target->name.substr(0, kLongestTarget / 2) + "..";
  }
  const unsigned unused = 64 - 8U * event.size;
  const std::int64_t number = static_cast<std::int64_t>(event.value << unused) >> unused;
  // So large a number is more likely an address or a bit pattern.
  constexpr std::int64_t kLargestDecimal = std::int64_t{1} << 40;
  return number > -kLargestDecimal && number < kLargestDecimal ? std::to_string(number)
                                                               : fmt::format("{:#x}", event.value);
}

std::string name_if_any(std::uint64_t thread) {
  return thread == kNone ? "" : thread_name(static_cast<ThreadIndex>(thread));
}

/// Returns text such as "write of count (queue.hpp:12)"
std::string mention(const Run& run, std::size_t index, const std::string& object) {
  const Event& event = run.events[index];
  std::string text(name_of(event.kind));
  if (has_object(event.kind)) {
    const bool is_signal = acts_on_condition(event.kind);
    text.append(is_signal ? " on " : " of ").append(object);
  }
  const std::string location = location_of(run, event.call_stack);
  return location.empty() ? text : fmt::format("{} ({})", text, location);
}

}  // namespace

std::string grouped(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t at = digits.size(); at > 3;) digits.insert(at -= 3, 1, ',');
  return digits;
}

std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string describe(const RunSize& size) {
  return fmt::format("{}, {}, {}", counted(size.threads, "thread"), counted(size.calls, "call"),
                     counted(size.preemptions, "preemption"));
}

std::string describe_size(const Trace& trace) {
  const RunSize size = size_of(trace.run);
  if (!trace.reduction) return describe(size) + ", " + counted(size.events, "event");
  const RunSize& original = trace.reduction->original;
  return fmt::format("{}, {}, {} -> {}", counted(original.threads, "thread"),
                     counted(original.calls, "call"), counted(original.events, "event"),
                     describe(size));
}

std::string_view describe(Retest result) {
  if (result == Retest::no_longer_fails) return "no longer fails";
  return result == Retest::still_fails ? "still fails" : "fails in another way";
}

std::string describe_kept_part(const Run& run) {
  return fmt::format("the trace holds only {} of the run's {} events; a replay makes all of them",
                     grouped(run.events.size()), grouped(run.totals.events));
}

std::string title_of(const Program& program) {
  return program.test.empty() ? std::string(file_name(program.path)) : program.test;
}

std::string describe(const Failure& failure) {
  std::string_view what = name_of(failure.kind);
  if (failure.kind == FailureKind::assertion) what = "check failed";
  if (failure.kind == FailureKind::memory) what = "memory error";
  if (failure.kind == FailureKind::nonlinearizable) what = "not linearizable";
  if (failure.kind == FailureKind::race) what = "data race";
  const bool is_placed = !failure.location.empty() && failure.waiters.empty();
  return fmt::format("{}{}{}: {}", what, is_placed ? " at " : "", is_placed ? failure.location : "",
                     failure.message);
}

std::string describe_location(const Run& run, CallStackIndex call_stack) {
  const std::string_view instruction = instruction_of(run, call_stack);
  return location_of(run, call_stack).append(instruction.empty() ? "" : ": ").append(instruction);
}

std::string object_of(const Run& run, std::size_t event) {
  if (!has_object(run.events[event].kind)) return {};
  const ObjectName* object = object_at(run, run.events[event].address, event);
  return object != nullptr ? object->name : fmt::format("{:#x}", run.events[event].address);
}

std::string object_of_missing(const Run& run, const Cause& cause) {
  const std::uint64_t address = cause.passing.events[cause.missing].address;
  const ObjectName* object = object_at(cause.passing, address, cause.missing);
  if (object == nullptr || object->origin == kNone) return object_of(cause.passing, cause.missing);
  // Each run numbers its own heap blocks, so a label of the passing run may mean another block
  // here.
  const std::string& origin = cause.passing.origins[object->origin];
  if (!origin.starts_with("heap") ||
      (run.is_whole() && std::ranges::count(run.origins, origin) > 0))
    return object->name;
  const ObjectName* own = object_at(run, address, run.events.size());
  return own != nullptr ? own->name : "heap memory";
}

std::string detail_of(const Run& run, std::size_t index) {
  const Event& event = run.events[index];
  std::string text = object_of(run, index);
  const auto add = [&](const std::string& word) {
    if (!word.empty()) text.append(text.empty() ? "" : " ").append(word);
  };
  switch (event.kind) {
    case EventKind::spawn:
    case EventKind::join: return name_if_any(event.value);
    case EventKind::call_begin:
    case EventKind::call_end: return text_of(run.calls[event.call]);
    case EventKind::label_begin: return run.labels[event.value];
    case EventKind::receive:
    case EventKind::send: return fmt::format("fd {}", event.address);
    case EventKind::notify:
      if ((event.flags & kDeclared) != 0) break;
      add(event.value == kNone ? "(wakes nobody)" : "(wakes " + name_if_any(event.value) + ")");
      break;
    case EventKind::notify_all:
      add(event.value == 0 ? "(wakes nobody)" : fmt::format("(wakes {})", event.value));
      break;
    default: add(value_of(run, index));
  }
  if ((event.flags & kSpurious) != 0) {
    add((event.flags & kFailed) != 0 ? "(fails spuriously)" : "(wakes spuriously)");
  } else if ((event.flags & kFailed) != 0 && has_object(event.kind)) {
    add(event.kind == EventKind::wait ? "(returns at once)" : "(fails)");
  }
  return text;
}

std::string text_of(const Call& call) {
  return call.text.empty() ? fmt::format("call #{}", call.id.iteration + 1) : call.text;
}

std::string with_answer(const Call& call, const Answer& answer) {
  switch (answer.kind) {
    case Answer::Kind::returned:
      return text_of(call) + (answer.text.empty() ? "" : " -> " + answer.text);
    case Answer::Kind::threw:
      return text_of(call) + " throws " + std::string(without_message(answer.text));
    case Answer::Kind::blocked: return text_of(call) + " blocks";
    case Answer::Kind::cut_short: break;
  }
  return text_of(call) + " does not return";
}

std::string explain(const Run& run, const Cause& cause) {
  std::vector<std::string> steps;
  steps.reserve(cause.events.size() + 1);
  for (const std::uint32_t event : cause.events)
    steps.push_back(mention(run, event, object_of(run, event)));
  const std::string first = thread_name(run.events[cause.events.front()].thread);
  std::string second =
      thread_name(run.events[cause.events[cause.events.size() > 1 ? 1 : 0]].thread);
  if (cause.missing != kNone) {
    steps.push_back(mention(cause.passing, cause.missing, object_of_missing(run, cause)));
    if (cause.events.size() == 1) {
      const ThreadKey key = cause.passing.threads[cause.passing.events[cause.missing].thread].key;
      second = index_of(run, key) == kNone ? "another thread" : thread_name(index_of(run, key));
    }
  }
  if (steps.size() == 2) {
    return fmt::format("The test fails when {}'s {} comes before {}'s {}.", first, steps[0], second,
                       steps[1]);
  }
  return fmt::format("The test fails when {}'s {} falls between {}'s {} and its {}.", second,
                     steps[1], first, steps[0], steps[2]);
}

std::string shell_word(const std::string& text) {
  return quoted_for_shell(text.starts_with('-') ? "./" + text : text);
}

std::string quoted_for_shell(const std::string& text) {
  const bool is_plain = std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+./,:@=").find(static_cast<char>(c)) != std::string_view::npos;
  });
  std::string word = text;
  if (is_plain && !text.empty()) return word;
  for (std::size_t at = 0; (at = word.find('\'', at)) != std::string::npos; at += 4) {
    word.replace(at, 1, "'\\''");
  }
  return '\'' + word + '\'';
}

}  // namespace stressmin
