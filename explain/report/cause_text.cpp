#include "explain/report/cause_text.hpp"

#include <fmt/format.h>

#include "explain/report/mistake_text.hpp"
#include "explain/report/ordering_text.hpp"
#include "explain/report/stall_text.hpp"
#include "explain/report/weak_text.hpp"
#include "explain/report/wording.hpp"

namespace stressmin {
namespace {

std::string_view title_of(BugPattern pattern) {
  switch (pattern) {
    case BugPattern::lost_update: return "Lost update";
    case BugPattern::check_then_act: return "Check then act";
    case BugPattern::lost_wake_up: return "Lost wake-up";
    case BugPattern::use_after_free: return "Use after free";
    case BugPattern::use_before_initialization: return "Use before initialization";
    case BugPattern::aba: return "ABA";
    case BugPattern::lock_order_cycle: return "Lock-order cycle";
    case BugPattern::publish_before_fill: return "Published before it is filled";
    default: return {};
  }
}

std::string_view title_of(const Cause& cause) {
  using enum Mistake::Kind;
  const BugPattern pattern =
      cause.orderings.empty() ? BugPattern::none : cause.orderings.front().pattern;
  const bool is_vague = pattern == BugPattern::none || pattern == BugPattern::check_then_act ||
                        pattern == BugPattern::use_before_initialization;
  switch (cause.mistake ? cause.mistake->kind : no_write) {
    case missing_lock: return is_vague ? "Missing lock" : title_of(pattern);
    case shared_lock: return "Write under a shared lock";
    case no_lock: return pattern == BugPattern::none ? "Data race" : title_of(pattern);
    case no_second_look: return "Wait without a loop";
    case missing_notify:
    case early_notify:
    case taken_wake_up: return "Lost wake-up";
    case wait_under_lock:
    case mutual_spin: return "Cycle of waits";
    case lock_kept:
      return cause.mistake->steps.front().kind == EventKind::acquire ? "Missing post"
                                                                     : "Missing unlock";
    case other_path: return {};
    default: return title_of(pattern);
  }
}

/// Returns what the experiment has changed.
std::string_view repair_of(const Cause& cause) {
  using enum Mistake::Kind;
  if (!cause.fix.empty()) return cause.fix.size() == 1 ? "that change" : "those changes";
  switch (cause.mistake ? cause.mistake->kind : no_write) {
    case missing_lock: return "that lock taken";
    case shared_lock: return "that lock taken exclusively";
    case no_lock: return "a lock there";
    case missing_notify:
    case early_notify:
    case taken_wake_up: return "the waiter woken there";
    case wait_under_lock:
      return cause.orderings.empty() ? "the two calls kept apart" : "that forbidden";
    default: return "that forbidden";
  }
}

}  // namespace

std::string explain(const Run& run, const Cause& cause) {
  std::vector<std::string> sentences;
  const bool has_stall = run.stall.thread != kNone;
  if (has_stall) sentences.push_back(explain_stall(run));
  if (cause.memory != MemoryModel::sc) {
    sentences.push_back(explain_weak_choices(run, cause));
    return fmt::to_string(fmt::join(sentences, " "));
  }
  const StepWriter steps(run);
  if (const std::string_view title = title_of(cause); !title.empty() && !has_stall)
    sentences.push_back(fmt::format("{}.", title));
  // What a thread has read last adds nothing to a fault of timing.
  if (cause.mistake && !(has_stall && cause.mistake->kind >= Mistake::Kind::last_write))
    sentences.push_back(sentence_for(steps, *cause.mistake));
  for (const CriticalOrdering& ordering : cause.orderings) {
    const char* opening = &ordering != cause.orderings.data()            ? "It also needs that"
                          : cause.check == Cause::Check::failure_is_gone ? "The test fails when"
                                                                         : "In this run,";
    sentences.push_back(fmt::format("{} {}.", opening, clause_for(steps, ordering, cause.mistake)));
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

std::string describe_check(const Cause& cause) {
  const Comparison& check = cause.comparison;
  if (cause.check == Cause::Check::failure_remains)
    return fmt::format("With {}, the test can still fail in another way.", repair_of(cause));
  if (cause.check == Cause::Check::none)
    return cause.memory == MemoryModel::sc ? "" : std::string(remark_on_unchecked_fix(cause));
  if (check.control_runs == 0) {
    return fmt::format("With {}, the failure did not come in {}. That search had no control.",
                       repair_of(cause), counted(check.runs, "run"));
  }
  return fmt::format("Checked: with {}, 0 of {} fail; without, {} of {}.", repair_of(cause),
                     counted(check.runs, "run"), grouped(check.control_failures),
                     grouped(check.control_runs));
}

}  // namespace stressmin
