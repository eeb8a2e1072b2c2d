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

std::string place_of(const std::string& location, const std::string& function) {
  return function.empty() ? location : fmt::format("{} in {}", location, without_lambda(function));
}

std::string describe_change(const OrderChange& change) {
  const std::string place = place_of(change.location, change.function);
  const std::string operation = fmt::format(
      "{} {}{}{} at {}", change.is_for_several ? "each" : "the", name_of(change.operation),
      change.object.empty() ? "" : " of ", change.object, place);
  if (change.kind == OrderChange::Kind::fence_before) {
    const std::string store = place_of(change.store_location, change.store_function);
    return fmt::format("put atomic_thread_fence(memory_order_{}) {}before {}", name_of(change.to),
                       store.empty() ? "" : "after the store at " + store + " and ", operation);
  }
  if (change.kind == OrderChange::Kind::failure_order)
    return fmt::format("make both orders of {} at least {} (its failure order is {})", operation,
                       name_of(change.to), name_of(change.from));
  return fmt::format("make {} {} (it is {})", operation, name_of(change.to), name_of(change.from));
}

std::string describe_fix(const Cause& cause) {
  if (cause.fix.empty()) return {};
  std::vector<std::string> changes;
  std::ranges::transform(cause.fix, std::back_inserter(changes), describe_change);
  return fmt::format(
      " {} {}.",
      cause.check == Cause::Check::failure_is_gone ? "Fix:" : "This run is ruled out if you",
      fmt::join(changes, "; and "));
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
           "to carry it. C++ allows the later access to miss the earlier one." +
           describe_fix(cause);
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
  return fmt::format("Weak memory: {}. {}.{}", fmt::join(clauses, "; and "),
                     where_it_can_happen(cause.memory), describe_fix(cause));
}

std::string_view remark_on_unchecked_fix(const Cause& cause) {
  return cause.fix.empty()
             ? "In the time and the work that it had, the search for a fix has found none."
             : "The failure is too rare here for a search to show more; a shorter test may.";
}

}  // namespace stressmin
