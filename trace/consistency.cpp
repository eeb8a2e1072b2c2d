#include "trace/consistency.hpp"

#include <algorithm>

namespace stressmin {
namespace {

template <class Table>
bool optional_index(std::uint64_t index, const Table& table) {
  return index == kNone || index < table.size();
}

bool is_consistent(const Run& run, const Event& event) {
  if (!is_valid(event.kind) || event.thread >= run.threads.size() ||
      !optional_index(event.call, run.calls) ||
      !optional_index(event.call_stack, run.call_stacks)) {
    return false;
  }
  switch (event.kind) {
    case EventKind::spawn:
    case EventKind::join:
    case EventKind::cancel:
    case EventKind::notify: return optional_index(event.value, run.threads);
    case EventKind::kill: return optional_index(chosen_by(event), run.threads);
    case EventKind::call_begin:
    case EventKind::call_end: return event.call != kNone;
    case EventKind::label_begin: return event.value < run.labels.size();
    default: return true;
  }
}

bool is_consistent(const Run& run, const LinearizabilityViolation& violation) {
  const auto all_fit = [&](const std::vector<Answer>& answers) {
    return std::ranges::all_of(answers, [&](const Answer& answer) {
      return answer.call < run.calls.size() && answer.kind <= Answer::Kind::cut_short;
    });
  };
  return optional_index(violation.culprit, run.calls) && all_fit(violation.answers) &&
         std::ranges::all_of(violation.orders, all_fit);
}

bool is_consistent(const Run& run, const Failure& failure) {
  const auto waiter_fits = [&](const Waiter& waiter) {
    return waiter.thread < run.threads.size() && is_valid(waiter.operation) &&
           optional_index(waiter.holder, run.threads) &&
           optional_index(waiter.call_stack, run.call_stacks);
  };
  const auto mention_fits = [&](const Mention& mention) {
    return optional_index(mention.thread, run.threads) &&
           optional_index(mention.call_stack, run.call_stacks);
  };
  return failure.kind <= kLastFailureKind && optional_index(failure.thread, run.threads) &&
         optional_index(failure.call_stack, run.call_stacks) &&
         std::ranges::all_of(failure.waiters, waiter_fits) &&
         std::ranges::all_of(failure.mentions, mention_fits) &&
         (!failure.violation || is_consistent(run, *failure.violation));
}

bool is_consistent(const Run& run, const CallStack& call_stack) {
  const auto code_fits = [&](CodeAddress code) { return code.module < run.modules.size(); };
  return std::ranges::all_of(call_stack.frames, code_fits) &&
         std::ranges::all_of(call_stack.source, code_fits, &SourceLine::code) &&
         std::ranges::all_of(call_stack.library, code_fits, &SourceLine::code);
}

}  // namespace

bool is_consistent(const Cause& cause, const Run& failing) {
  const auto step_fits = [&](const CriticalStep& step) {
    return optional_index(step.event, failing.events) &&
           optional_index(step.twin, cause.passing.events) &&
           optional_index(step.thread, failing.threads) && is_valid(step.kind) &&
           is_consistent(failing, step.call_stack);
  };
  const auto ordering_fits = [&](const CriticalOrdering& ordering) {
    return !ordering.steps.empty() && ordering.pattern <= kLastBugPattern &&
           std::ranges::all_of(ordering.steps, step_fits);
  };
  const auto change_fits = [](const OrderChange& change) {
    return change.kind <= OrderChange::Kind::fence_before && is_valid(change.operation) &&
           std::max(change.from, change.to) <= MemoryOrder::seq_cst;
  };
  const auto mistake_fits = [&](const Mistake& mistake) {
    return mistake.kind <= Mistake::kLastKind &&
           mistake.steps.size() == Mistake::steps_of(mistake.kind) &&
           std::ranges::all_of(mistake.steps, step_fits);
  };
  return is_consistent(cause.passing) && cause.memory <= MemoryModel::cpp &&
         std::ranges::all_of(cause.fix, change_fits) &&
         (cause.mistake ? mistake_fits(*cause.mistake) && cause.memory == MemoryModel::sc
                        : !cause.orderings.empty()) &&
         cause.check <= Cause::Check::failure_is_gone &&
         std::ranges::all_of(cause.orderings, ordering_fits);
}

bool is_consistent(const Run& run) {
  const auto call_stack_fits = [&](const CallStack& each) { return is_consistent(run, each); };
  const auto region_fits = [&](const Region& region) {
    return optional_index(region.thread, run.threads) &&
           optional_index(region.call_stack, run.call_stacks);
  };
  const auto thread_fits = [&](const ThreadRecord& thread) {
    return thread.parent == kNone || thread.parent < &thread - run.threads.data();
  };
  const auto access_fits = [&](const DetectorReport::Access& access) {
    return access.thread < run.threads.size() && is_valid(access.kind) &&
           optional_index(access.call_stack, run.call_stacks);
  };
  const auto gap_fits = [&](const Gap& gap) { return gap.before <= run.events.size(); };
  const auto choice_fits = [](const Choice& choice) { return choice.kind <= Choice::kLastKind; };
  using std::ranges::all_of;
  return all_of(run.gaps, gap_fits) && std::ranges::is_sorted(run.gaps, {}, &Gap::before) &&
         all_of(run.choices, choice_fits) &&
         all_of(run.detector_reports,
                [&](const DetectorReport& detector_report) {
                  return all_of(detector_report.accesses, access_fits);
                }) &&
         all_of(run.threads, thread_fits) && all_of(run.call_stacks, call_stack_fits) &&
         all_of(run.regions, region_fits) &&
         all_of(run.calls,
                [&](const Call& call) {
                  return call.thread < run.threads.size() && call.phase <= Phase::observing;
                }) &&
         all_of(run.events, [&](const Event& event) { return is_consistent(run, event); }) &&
         all_of(run.objects,
                [&](const ObjectName& name) { return optional_index(name.origin, run.origins); }) &&
         (!run.failure || is_consistent(run, *run.failure));
}

}  // namespace stressmin
