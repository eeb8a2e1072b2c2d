#include "explain/report/cause_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "explain/report/weak_text.hpp"
#include "explain/report/wording.hpp"
#include "trace/frames.hpp"
#include "trace/names.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {
namespace {

constexpr auto kPatternNames = std::to_array<std::string_view>(
    {"", "lost update", "check then act", "lost wake-up", "use after free",
     "use before initialization", "ABA", "lock-order cycle", "", ""});
static_assert(kPatternNames.size() == static_cast<std::size_t>(kLastBugPattern) + 1);

std::string_view preposition_after(EventKind kind) {
  switch (kind) {
    case EventKind::send:
    case EventKind::bind:
    case EventKind::connect: return " to ";
    case EventKind::receive: return " from ";
    case EventKind::listen:
    case EventKind::accept:
    case EventKind::epoll_ctl:
    case EventKind::seek: return " on ";
    default: return acts_on_condition(kind) ? " on " : " of ";
  }
}

class CauseWriter {
 public:
  explicit CauseWriter(const Run& run) : run_(run), wrappers_(run) {}

  /// Returns a clause such as "thread 2's write of x (a.c:3) comes before thread 1's read of x
  /// (a.c:9)".
  [[nodiscard]] std::string clause_for(const CriticalOrdering& ordering) const {
    const std::vector<CriticalStep>& steps = ordering.steps;
    const CriticalStep& first = steps.front();
    const CriticalStep& last = steps.back();
    if (steps.size() == 1) {
      return fmt::format("{} {} {} spuriously", owner_of(first), mention(first),
                         first.kind == EventKind::wait ? "wakes" : "fails");
    }
    if (ordering.pattern == BugPattern::lock_order_cycle) return clause_for_cycle(steps);
    if (!ordering.is_atomicity_violation()) {
      return fmt::format("{} {} comes before {} {}",
                         first.thread == kNone ? "a thread's" : owner_of(first),
                         mention(first, &last), owner_of(last), mention(last, &first));
    }

    std::string between;
    for (std::size_t i = 1; i + 1 < steps.size(); ++i) {
      const bool is_same_thread = i > 1 && steps[i].thread == steps[i - 1].thread;
      between += fmt::format("{}{}{}", i == 1 ? "" : " and ",
                             is_same_thread ? "" : owner_of(steps[i]) + ' ', mention(steps[i]));
    }
    return fmt::format(
        "{} {} between {} {} and its {}{}", between, steps.size() == 3 ? "falls" : "fall",
        first.thread == kNone ? "a thread's" : owner_of(first), mention(first), mention(last),
        is_inside_library(ordering) ? library_call_around(first, last)
                                    : function_around(first, last));
  }

 private:
  static std::string owner_of(const CriticalStep& step) {
    return step.thread == kNone ? "another thread's" : thread_name(step.thread) + "'s";
  }

  [[nodiscard]] Frames frames_of(const CriticalStep& step) const {
    return step.call_stack.source.empty() ? Frames(step.call_stack.library)
                                          : wrappers_.callers_of(step.call_stack, step.kind);
  }

  [[nodiscard]] bool has_several_callers(Frames frames) const {
    return frames.size() > 1 && std::ranges::any_of(run_.call_stacks, [&](const CallStack& other) {
             return other.source.size() > 1 && other.source[0].function == frames[0].function &&
                    other.source[1].function != frames[1].function;
           });
  }

  /// Returns text such as "write of count (queue.hpp:12)". With a `rival`, it adds the function,
  /// and a caller if the two are at the same line or the function is a helper of many.
  [[nodiscard]] std::string mention(const CriticalStep& step,
                                    const CriticalStep* rival = nullptr) const {
    std::string text(name_of(step.kind));
    if (!step.object.empty() && !goes_without_saying(step.kind))
      text.append(preposition_after(step.kind)).append(step.object);
    const Frames frames = frames_of(step);
    const SourceLine* chief = chief_frame(frames);
    if (chief == nullptr) return text;
    std::string place = location_of(run_, *chief);
    if (rival != nullptr && !chief->function.empty()) {
      place += ", in " + chief->function;
      const Frames theirs = frames_of(*rival);
      auto caller =
          std::mismatch(frames.begin(), frames.end(), theirs.begin(), theirs.end(), same_line)
              .first;
      if (caller == frames.begin() && has_several_callers(frames)) {
        caller = std::ranges::find_if(
            frames, [&](const SourceLine& frame) { return frame.file != chief->file; });
      }
      if (caller != frames.begin() && caller != frames.end())
        place += fmt::format(", from {} at {}", caller->function, location_of(run_, *caller));
    }
    return fmt::format("{} ({})", text, place);
  }

  [[nodiscard]] std::string lines_of(const SourceLine& first, const SourceLine& last) const {
    if (first.line == last.line || first.file != last.file) return location_of(run_, first);
    return location_of(run_, first.line < last.line ? first : last) + " and " +
           std::to_string(std::max(first.line, last.line));
  }

  /// Names the function that has to keep others out between the two steps.
  [[nodiscard]] std::string function_around(const CriticalStep& first,
                                            const CriticalStep& last) const {
    const Frames from = frames_of(first);
    const Frames to = frames_of(last);
    const std::optional<CommonFrame> common = common_frame(from, to);
    if (!common) return {};
    const SourceLine& frame = from[common->in_first];
    const bool is_direct = location_of(run_, frame) == location_of(run_, from) &&
                           location_of(run_, to[common->in_second]) == location_of(run_, to);
    return ", both inside " + frame.function +
           (is_direct || frame.file.empty() ? ""
                                            : " (" + lines_of(frame, to[common->in_second]) + ')');
  }

  [[nodiscard]] std::string library_call_around(const CriticalStep& first,
                                                const CriticalStep& last) const {
    const Frames from = first.call_stack.library;
    const Frames to = last.call_stack.library;
    const CommonFrame common = *common_frame(from, to);
    const SourceLine* caller = chief_frame(first.call_stack.source);
    return fmt::format(", both inside {} ({}){}", from[common.in_first].function,
                       lines_of(from[common.in_first], to[common.in_second]),
                       caller == nullptr ? "" : ", called from " + caller->function);
  }

  [[nodiscard]] std::string clause_for_cycle(const std::vector<CriticalStep>& steps) const {
    std::vector<std::string> parts;
    const std::size_t threads = steps.size() / 2;
    parts.reserve(threads);
    for (std::size_t i = 0; i < threads; ++i) {
      const CriticalStep& wanted = steps[threads + i];
      parts.push_back(
          fmt::format("{} is between its {} and its {}{}",
                      steps[i].thread == kNone ? "a thread" : thread_name(steps[i].thread),
                      mention(steps[i]), mention(wanted), function_around(steps[i], wanted)));
    }
    return fmt::to_string(fmt::join(parts, ", while "));
  }

  const Run& run_;
  Wrappers wrappers_;
};

std::string_view name_of(BugPattern pattern) {
  return kPatternNames.at(static_cast<std::size_t>(pattern));
}

}  // namespace

bool is_inside_library(const CriticalOrdering& ordering) {
  const CallStack& first = ordering.steps.front().call_stack;
  const CallStack& last = ordering.steps.back().call_stack;
  // Two atomic operations in one line of the library are two calls of it.
  const bool is_one_call =
      !same_lines(first.library, last.library) || is_plain_access(ordering.steps.front().kind);
  return ordering.is_atomicity_violation() && same_lines(first.source, last.source) &&
         is_one_call && common_frame(first.library, last.library).has_value();
}

std::string explain(const Run& run, const Cause& cause) {
  if (cause.memory != MemoryModel::sc) return explain_weak_choices(run, cause);
  const CauseWriter writer(run);
  const CriticalOrdering& chief = cause.orderings.front();
  std::string pattern(name_of(chief.pattern));
  if (cause.check != Cause::Check::failure_is_gone) {
    return fmt::format("A guess{}{}. The test may fail because {}.", pattern.empty() ? "" : ": ",
                       pattern, writer.clause_for(chief));
  }
  if (!pattern.empty()) pattern.front() = static_cast<char>(std::toupper(pattern.front()));
  std::string text = fmt::format("{}{}The test fails when {}.", pattern,
                                 pattern.empty() ? "" : ". ", writer.clause_for(chief));
  for (const CriticalOrdering& further : std::span(cause.orderings).subspan(1))
    text += fmt::format(" The failure also needs this: {}.", writer.clause_for(further));
  return text;
}

std::string describe_check(const Run& run, const Cause& cause) {
  if (cause.memory != MemoryModel::sc) return describe_fix(cause);
  const CauseWriter writer(run);
  const bool is_gone = cause.check == Cause::Check::failure_is_gone;
  std::string others;
  for (const CriticalOrdering& other : cause.others) {
    others += fmt::format(
        "{} {}.\n",
        is_gone ? "It fails in the same way when" : "Another candidate, not confirmed either:",
        writer.clause_for(other));
  }
  if (!is_gone) {
    std::string text = (cause.check == Cause::Check::none
                            ? ""
                            : "The failure still came in a search that forbade this.\n") +
                       others;
    if (!text.empty()) text.pop_back();
    return text;
  }
  const CriticalOrdering& chief = cause.orderings.front();
  std::string forbidden = "with that forbidden";
  if (chief.is_atomicity_violation())
    forbidden = "with nothing allowed between those two steps of " +
                thread_name(chief.steps.front().thread);
  if (cause.orderings.size() > 1) forbidden = "with any one of these forbidden";
  if (!others.empty()) forbidden = "with all of these forbidden";
  return fmt::format("{}Checked: {}, the failure did not come in {}.", others, forbidden,
                     counted(cause.runs, "run"));
}

}  // namespace stressmin
