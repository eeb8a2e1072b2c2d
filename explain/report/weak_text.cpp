#include "explain/report/weak_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <vector>

#include "explain/report/wording.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

std::string_view noun_for(EventKind kind, bool has_failed) {
  return has_failed ? "failed compare-exchange" : name_of(kind);
}

/// Returns text such as "thread 1's relaxed store of 42 (a.c:3)".
std::string mention_with_order(const Run& run, const CriticalStep& step,
                               const std::string& subject) {
  const Event& event = run.events[step.event];
  return fmt::format("{}'s {} {} {} ({})", thread_name(step.thread), name_of(event.order()),
                     noun_for(event.kind, (event.flags & kFailed) != 0), subject,
                     location_of(run, step.call_stack.source));
}

std::string clause_for_weak_choice(const Run& run, const CriticalOrdering& ordering) {
  const CriticalStep& access = ordering.steps.back();
  const CriticalStep& missed = ordering.steps.front();
  if (!access.is_reached() || !missed.is_reached()) return "an atomic access is stale";
  const std::string value = value_of(run, access.event);
  const std::string own = mention_with_order(run, access, "of " + access.object);
  const std::string store =
      &missed == &access
          ? "a newer store"
          : mention_with_order(run, missed,
                               (missed.kind == EventKind::atomic_store ? "of " : "to ") +
                                   value_of(run, missed.event));
  if (modifies_object(run.events[access.event]))
    return fmt::format("{} takes effect before {}, although it is made later", own, store);
  return fmt::format("{} reads the stale {}, and misses {}", own, value.empty() ? "value" : value,
                     store);
}

std::string describe_change(const OrderChange& change) {
  const std::string place =
      change.location + (change.function.empty() ? "" : " in " + change.function);
  const std::string operation = fmt::format(
      "{} {}{}{} at {}", change.is_for_several ? "each" : "the", name_of(change.operation),
      change.object.empty() ? "" : " of ", change.object, place);
  if (change.kind == OrderChange::Kind::fence_before)
    return fmt::format("put atomic_thread_fence(memory_order_{}) before {}", name_of(change.to),
                       operation);
  if (change.kind == OrderChange::Kind::failure_order)
    return fmt::format("make both orders of {} at least {} (its failure order is {})", operation,
                       name_of(change.to), name_of(change.from));
  return fmt::format("make {} {} (it is {})", operation, name_of(change.to), name_of(change.from));
}

}  // namespace

std::string_view where_it_can_happen(MemoryModel model) {
  if (model <= MemoryModel::x86) return "This can happen on x86";
  if (model == MemoryModel::cpp17)
    return "C++ allows it; this run needs a weaker processor than x86, or a compiler that reorders";
  return "C++ allows it since C++20, where a thread's later relaxed store no longer continues its "
         "release sequence";
}

std::string explain_weak_choices(const Run& run, const Cause& cause) {
  if (run.failure->kind == FailureKind::race) {
    return "Weak memory: the threads hand this data over through atomics, whose orders are too "
           "weak "
           "to carry it. C++ allows the later access to miss the earlier one.";
  }
  std::vector<std::string> told;
  std::ranges::transform(
      cause.orderings, std::back_inserter(told),
      [&](const CriticalOrdering& ordering) { return clause_for_weak_choice(run, ordering); });
  std::vector<std::string> clauses;
  for (auto clause = told.begin(); clause != told.end(); ++clause) {
    if (std::ranges::find(told, *clause) != clause) continue;
    const auto times = std::ranges::count(told, *clause);
    clauses.push_back(times == 1 ? *clause : fmt::format("{}, {} times", *clause, times));
  }
  if (const std::uint64_t more =
          run.totals.weak_choices - std::min<std::uint64_t>(run.totals.weak_choices, told.size());
      more > 0)
    clauses.push_back(
        fmt::format("there {} {}", more == 1 ? "is" : "are", counted(more, "more weak choice")));
  return fmt::format("Weak memory: {}. {}.", fmt::join(clauses, "; and "),
                     where_it_can_happen(cause.memory));
}

std::string describe_fix(const Cause& cause) {
  if (cause.fix.empty())
    return "In the time and the work that it had, the search for a fix has found none.";
  const bool is_checked = cause.check == Cause::Check::failure_is_gone;
  std::string text;
  for (const OrderChange& change : cause.fix)
    text += (!text.empty() ? "And: "
             : is_checked  ? "Fix: "
                           : "A guess at the fix: ") +
            describe_change(change) + ".\n";
  if (!is_checked)
    return text +
           "That rules this run out. The failure is too rare here for a search to show more; a "
           "shorter test may.";
  return text + fmt::format("Checked: with {}, the failure did not come in {}.",
                            cause.fix.size() == 1 ? "that change" : "those changes",
                            counted(cause.runs, "run"));
}

}  // namespace stressmin
