#include "explain/report/ordering_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "trace/names.hpp"

namespace stressmin {
namespace {

/// A cause names the functions of other threads only while it has named fewer than this.
constexpr std::size_t kMostFunctions = 3;

class OrderingWriter {
 public:
  OrderingWriter(const StepWriter& steps, const std::optional<Mistake>& mistake)
      : steps_(steps),
        run_(steps.run()),
        are_ends_told_(mistake && mistake->kind == Mistake::Kind::lock_let_go) {
    if (!mistake) return;
    is_new(mistake->function);
    is_new(mistake->caller);
    is_new(mistake->callee);
  }

  std::string clause_for(const CriticalOrdering& ordering) {
    const std::vector<CriticalStep>& steps = ordering.steps;
    const CriticalStep& first = steps.front();
    const CriticalStep& last = steps.back();
    if (ordering.pattern == BugPattern::lock_order_cycle) return clause_for_cycle(steps);
    if (ordering.is_atomicity_violation()) return clause_for_region(ordering);
    const std::string early =
        StepWriter::owner_of(first) + ' ' + mention_with_function(first, last);
    if (steps.size() == 1)
      return fmt::format("{} {} spuriously", early,
                         first.kind == EventKind::wait ? "wakes" : "fails");
    return fmt::format("{} comes before {} {}", early, StepWriter::owner_of(last),
                       mention_with_function(last, first));
  }

 private:
  std::string clause_for_region(const CriticalOrdering& ordering) {
    const std::vector<CriticalStep>& steps = ordering.steps;
    const CriticalStep& first = steps.front();
    const CriticalStep& last = steps.back();
    if (ordering.pattern == BugPattern::use_after_free && steps.size() == 3 && !are_ends_told_)
      return clause_for_early_end(first, steps[1], last);
    const std::string around = is_inside_library(ordering) ? library_call_around(first, last)
                                                           : function_around(first, last);
    if (ordering.pattern == BugPattern::aba && steps.size() == 4) {
      object_ = first.object;
      return fmt::format("{} changes ({}) and comes back ({}) {}{}", first.object,
                         steps_.line_of(steps[1]), steps_.line_of(steps[2]),
                         between_ends(first, last, StepWriter::owner_of(first)), around);
    }
    std::string between;
    for (std::size_t i = 1; i + 1 < steps.size(); ++i) {
      const bool is_same_thread = i > 1 && steps[i].thread == steps[i - 1].thread;
      between += fmt::format(
          "{}{}{}", i == 1 ? "" : " and ",
          is_same_thread ? "" : StepWriter::owner_of(steps[i]) + ' ',
          mention(steps[i], named_.size() < kMostFunctions ? new_function(steps[i]) : ""));
    }
    between += steps.size() == 3 ? " falls " : " fall ";
    return between + (are_ends_told_
                          ? "in between"
                          : between_ends(first, last, StepWriter::owner_of(first)) + around);
  }

  std::string clause_for_early_end(const CriticalStep& check, const CriticalStep& end,
                                   const CriticalStep& use) {
    // What the checking function calls is not where the mistake is.
    const std::optional<CommonFrame> common =
        common_frame(check.call_stack.source, use.call_stack.source);
    const std::string checker =
        common && common->in_first == 0 ? check.call_stack.source.front().function : "";
    const std::string user =
        checker.empty() ? steps_.function_of(use) : std::string(without_lambda(checker));
    is_new(user);
    const std::string ender = new_function(end);
    return fmt::format("{} {}s {}{} while {}, after its {}, is still to {} {}{}",
                       thread_name(end.thread), name_of(end.kind), end.object,
                       in_brackets(steps_.line_of(end) + ender),
                       user.empty() ? thread_name(use.thread) : user, mention(check),
                       name_of(use.kind == EventKind::notify_all ? EventKind::notify : use.kind),
                       use.object, in_brackets(steps_.line_of(use, checker)));
  }

  std::string between_ends(const CriticalStep& first, const CriticalStep& last,
                           const std::string& owner) {
    const std::string from = mention(first);
    return fmt::format("between {} {} and its {}", owner, from, mention(last));
  }

  /// Returns text such as "write of count (queue.hpp:12)", without a variable that was just named.
  std::string mention(const CriticalStep& step, const std::string& more = {}) {
    const bool is_repeated =
        std::exchange(object_, step.object) == step.object && accesses_memory(step.kind);
    return (is_repeated ? std::string(name_of(step.kind)) : StepWriter::noun_for(step)) +
           in_brackets(steps_.line_of(step) + more);
  }

  bool is_new(std::string_view function) {
    return !function.empty() && named_.emplace(without_lambda(function)).second;
  }

  std::string new_function(const CriticalStep& step) {
    const std::string function = steps_.function_of(step);
    return is_new(function) ? ", in " + function : "";
  }

  /// Also names the caller at which the step differs from its rival, if both are at one line.
  std::string mention_with_function(const CriticalStep& step, const CriticalStep& rival) {
    std::string more = new_function(step);
    const Frames frames = steps_.frames_of(step);
    const Frames theirs = steps_.frames_of(rival);
    const auto caller =
        std::mismatch(frames.begin(), frames.end(), theirs.begin(), theirs.end(), same_line).first;
    if (caller != frames.begin() && caller != frames.end())
      more += fmt::format(", from {} at {}", without_lambda(caller->function),
                          location_of(run_, *caller));
    return mention(step, more);
  }

  [[nodiscard]] std::string lines_of(const SourceLine& first, const SourceLine& last) const {
    if (first.line == last.line || first.file != last.file) return location_of(run_, first);
    return location_of(run_, first.line < last.line ? first : last) + " and " +
           std::to_string(std::max(first.line, last.line));
  }

  /// Names the function that has to keep others out between the two steps.
  std::string function_around(const CriticalStep& first, const CriticalStep& last) {
    const Frames from = steps_.frames_of(first);
    const Frames to = steps_.frames_of(last);
    const std::optional<CommonFrame> common = common_frame(from, to);
    if (!common) return {};
    const SourceLine& frame = from[common->in_first];
    const bool is_direct = location_of(run_, frame) == location_of(run_, from) &&
                           location_of(run_, to[common->in_second]) == location_of(run_, to);
    if (!is_new(frame.function) && is_direct) return {};
    return fmt::format(
        ", both inside {}{}", without_lambda(frame.function),
        is_direct || frame.file.empty() ? "" : in_brackets(lines_of(frame, to[common->in_second])));
  }

  std::string library_call_around(const CriticalStep& first, const CriticalStep& last) {
    const Frames from = first.call_stack.library;
    const Frames to = last.call_stack.library;
    const CommonFrame common = *common_frame(from, to);
    const SourceLine* caller = chief_frame(first.call_stack.source);
    return fmt::format(", both inside {} ({}){}", from[common.in_first].function,
                       lines_of(from[common.in_first], to[common.in_second]),
                       caller != nullptr && is_new(caller->function)
                           ? fmt::format(", called from {}", without_lambda(caller->function))
                           : "");
  }

  std::string clause_for_cycle(const std::vector<CriticalStep>& steps) {
    std::vector<std::string> parts;
    const std::size_t threads = steps.size() / 2;
    parts.reserve(threads);
    for (std::size_t i = 0; i < threads; ++i) {
      const CriticalStep& wanted = steps[threads + i];
      const std::string ends = between_ends(steps[i], wanted, "its");
      parts.push_back(fmt::format("{} is {}{}", thread_name(steps[i].thread), ends,
                                  function_around(steps[i], wanted)));
    }
    return fmt::to_string(fmt::join(parts, ", while "));
  }

  const StepWriter& steps_;
  const Run& run_;
  bool are_ends_told_;
  std::set<std::string> named_;
  std::string object_;  // of the step that was mentioned last
};

}  // namespace

std::string clause_for(const StepWriter& steps, const CriticalOrdering& ordering,
                       const std::optional<Mistake>& mistake) {
  return OrderingWriter(steps, mistake).clause_for(ordering);
}

bool is_inside_library(const CriticalOrdering& ordering) {
  const CallStack& first = ordering.steps.front().call_stack;
  const CallStack& last = ordering.steps.back().call_stack;
  // Two atomic operations in one line of the library are two calls of it.
  const bool is_one_call =
      !same_lines(first.library, last.library) || is_plain_access(ordering.steps.front().kind);
  return ordering.is_atomicity_violation() && same_lines(first.source, last.source) &&
         is_one_call && common_frame(first.library, last.library).has_value();
}

}  // namespace stressmin
