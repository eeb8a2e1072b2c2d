#include "explain/report/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "os/system_call_name.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

std::string detail_of_system_call(const Run& run, std::size_t index) {
  const Event& event = run.events[index];
  const bool is_other = event.kind == EventKind::system_call;
  std::string object = is_other ? system_call_name(static_cast<long>(event.value >> 32))
                       : goes_without_saying(event.kind) ? ""
                                                         : object_of(run, index);
  if (event.value == kNoResult) return object;
  const auto result =
      is_other ? static_cast<std::int32_t>(event.value) : static_cast<std::int64_t>(event.value);
  std::string outcome;
  if (result == -EAGAIN) {
    outcome = event.kind == EventKind::pause ? "(waits)" : "(not ready)";
  } else if (const char* error = result < 0 && result > INT32_MIN
                                     ? ::strerrorname_np(static_cast<int>(-result))
                                     : nullptr) {
    outcome = fmt::format("({})", error);
  } else if (event.kind == EventKind::receive || event.kind == EventKind::send) {
    outcome = counted(event.value, "byte");
  } else if (is_other && result > 0) {
    outcome = fmt::format("-> {}", result);
  }
  return object + (object.empty() || outcome.empty() ? "" : " ") + outcome;
}

std::string name_if_any(std::uint64_t thread) {
  return thread == kNone ? "" : thread_name(static_cast<ThreadIndex>(thread));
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

std::string describe(std::chrono::nanoseconds time) {
  auto number = static_cast<double>(time.count());
  for (const char* unit : {"ns", "us", "ms"}) {
    if (number < 1000) return fmt::format("{:g} {}", number, unit);
    number /= 1000;
  }
  return fmt::format("{:g} s", number);
}

std::string describe(const RunSize& size) {
  return fmt::format(
      "{}, {}, {}{}", counted(size.threads, "thread"), counted(size.calls, "call"),
      counted(size.preemptions, "preemption"),
      size.weak_choices == 0 ? "" : ", " + counted(size.weak_choices, "weak choice"));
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
  const std::string mutant = program.mutant ? " (mutant " + program.mutant->id() + ")" : "";
  if (!program.title.empty()) return program.title + mutant;
  return (program.test.empty() ? std::string(file_name(program.path)) : program.test) +
         (program.process == 0 ? "" : fmt::format(" (child {})", program.process)) + mutant;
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

std::string describe_location(const Run& run, Frames frames) {
  const SourceLine* chief = chief_frame(frames);
  if (chief == nullptr) return {};
  return location_of(run, *chief)
      .append(chief->instruction.empty() ? "" : ": ")
      .append(chief->instruction);
}

std::string heading_of(const Run& run, ThreadIndex thread) {
  if (thread >= run.threads.size()) return "a thread not yet started";
  const bool has_name = thread < run.thread_names.size() && !run.thread_names[thread].empty();
  return (thread == kMainThread ? "main thread" : thread_name(thread)) +
         (has_name ? " (" + run.thread_names[thread] + ')' : "");
}

std::string value_of(const Run& run, std::size_t index) {
  const Event& event = run.events[index];
  if (event.size == 0 || event.size > sizeof event.value) return {};
  if (const ObjectName* target = object_at(run, event.value, index);
      target != nullptr && event.size == sizeof(void*)) {
    // The full name of a function or a vtable can run to hundreds of characters.
    constexpr std::size_t kLongestTarget = 40;
    const std::string& name = target->whole.empty() ? target->name : target->whole;
    const std::string pointer = name.starts_with('*') ? name.substr(1) : '&' + name;
    return pointer.size() <= kLongestTarget ? pointer
                                            : pointer.substr(0, kLongestTarget / 2) + "..";
  }
  const unsigned unused = 64 - 8U * event.size;
  const std::int64_t number = static_cast<std::int64_t>(event.value << unused) >> unused;
  // So large a number is more likely an address or a bit pattern.
  constexpr std::int64_t kLargestDecimal = std::int64_t{1} << 40;
  return number > -kLargestDecimal && number < kLargestDecimal ? std::to_string(number)
                                                               : fmt::format("{:#x}", event.value);
}

std::string detail_of(const Run& run, std::size_t index) {
  const Event& event = run.events[index];
  if (is_system_call(event.kind)) return detail_of_system_call(run, index);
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
    case EventKind::cancel: return name_if_any(event.value);
    case EventKind::cancelled: return {};
    case EventKind::fence:
      return event.order() == MemoryOrder::relaxed ? "" : std::string(name_of(event.order()));
    case EventKind::signal: return signal_name(static_cast<int>(event.value));
    case EventKind::kill:
      return signal_name(static_cast<int>(event.value >> 32)) +
             (chosen_by(event) == kNone ? "" : " to " + thread_name(chosen_by(event)));
    case EventKind::notify:
      if ((event.flags & kDeclared) != 0) break;
      add(event.value == kNone ? "(wakes nobody)" : "(wakes " + name_if_any(event.value) + ")");
      break;
    case EventKind::notify_all:
      add(event.value == 0 ? "(wakes nobody)" : fmt::format("(wakes {})", event.value));
      break;
    default: add(value_of(run, index));
  }
  if (event.lag() != 0) add(modifies_object(event) ? "(takes effect earlier)" : "(stale)");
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
