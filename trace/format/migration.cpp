#include "trace/format/migration.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "trace/format/packing.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// The cause was a list of indices.
void describe_steps(Cause& cause, const Run& run) {
  for (CriticalStep& step : cause.orderings.front().steps) {
    if (!step.is_reached() && step.twin == kNone) throw Unpacker::Damaged();
    const std::uint32_t twin = step.twin;
    step = step.is_reached() ? step_at(run, step.event) : unreached_step(run, cause.passing, twin);
    step.twin = twin;
  }
  find_twins(cause, run);
}

/// A wait did not say which mutex it releases, so that is taken to be the thread's latest.
void name_released_mutexes(Run& run) {
  std::vector<std::vector<std::uint64_t>> locks(run.threads.size());
  for (Event& event : run.events) {
    if ((event.flags & kFailed) != 0) continue;
    std::vector<std::uint64_t>& held = locks[event.thread];
    if (takes_lock(event.kind) || event.kind == EventKind::reenter) {
      held.push_back(event.address);
    } else if (event.kind == EventKind::wait) {
      event.value = held.empty() ? 0 : held.back();
      std::erase(held, event.value);
    } else if (const auto last = std::ranges::find(held.rbegin(), held.rend(), event.address);
               event.kind == EventKind::unlock && last != held.rend()) {
      held.erase(std::next(last).base());
    }
  }
}

/// A system call had a descriptor for its object, and no result.
void name_descriptors(Run& run) {
  std::set<std::uint64_t> descriptors;
  for (Event& event : run.events) {
    if (!is_system_call(event.kind)) continue;
    event.value = kNoResult;
    if (descriptors.insert(event.address).second) {
      run.objects.push_back(
          {.address = event.address,
           .name = event.kind == EventKind::poll ? "" : "fd " + std::to_string(event.address)});
    }
  }
  std::ranges::stable_sort(run.objects, {}, &ObjectName::address);
}

/// There were no choices, so each switch and each waiter that is woken becomes one.
void derive_choices(Run& run) {
  std::vector<std::uint64_t> steps(run.threads.size());
  const auto add = [&](ThreadIndex thread, Choice::Kind kind, ThreadIndex chosen) {
    run.choices.push_back({.thread = run.threads[thread].key,
                           .position = steps[thread],
                           .value = static_cast<std::uint64_t>(run.threads[chosen].key),
                           .kind = kind});
  };
  ThreadIndex running = kMainThread;
  for (const Event& event : run.events) {
    if (event.thread != running) {
      add(std::exchange(running, event.thread),
          (event.flags & kPreempts) != 0     ? Choice::Kind::preemption
          : event.kind == EventKind::timeout ? Choice::Kind::timeout
                                             : Choice::Kind::successor,
          event.thread);
    }
    ++steps[running];
    if (chosen_by(event) < run.threads.size()) add(running, Choice::Kind::waiter, chosen_by(event));
  }
}

void complete_events(Run& run) {
  run.totals = count_events(run);
  name_released_mutexes(run);
  name_descriptors(run);
  derive_choices(run);
}

/// Formats 1 and 2 have all events and nothing else, and were made before there was weak memory.
void migrate_to_format_3(Trace& trace) {
  complete_events(trace.run);
  if (trace.reduction && trace.reduction->cause) {
    complete_events(trace.reduction->cause->passing);
    describe_steps(*trace.reduction->cause, trace.run);
  }
  trace.limits.memory = MemoryModel::sc;
  trace.limits.pass_rule.ends_at_printed_checks = false;
}

/// A cause also had other orderings, of which only the places were known.
void turn_other_orderings_into_notes(Reduction& reduction, const Run& run) {
  std::vector<CriticalOrdering>& orderings = reduction.cause->orderings;
  const auto has_only_places = [](const CriticalOrdering& ordering) {
    return std::ranges::all_of(ordering.steps, [](const CriticalStep& step) {
      return !step.is_reached() && step.thread == kNone;
    });
  };
  const auto others = std::find_if(orderings.begin() + 1, orderings.end(), has_only_places);
  for (const CriticalOrdering& other : std::span(others, orderings.end())) {
    std::string note = reduction.cause->check == Cause::Check::failure_is_gone
                           ? "The search has also forbidden this order of steps:"
                           : "The search has also tried this order of steps:";
    for (const CriticalStep& step : other.steps) {
      note.append(" ").append(name_of(step.kind)).append(" ").append(step.object);
      note.append(" (").append(location_of(run, step.call_stack.source)).append("),");
    }
    note.back() = '.';
    reduction.notes.push_back(std::move(note));
  }
  orderings.erase(others, orderings.end());
}

}  // namespace

void migrate(Trace& trace, std::uint64_t version) {
  if (version < 3) migrate_to_format_3(trace);
  // A file of format 3 may hold a run of those as it was, which has no digest.
  if (version == 3 && trace.run.totals.digest == 0 && trace.run.is_whole())
    complete_events(trace.run);
  if (version == 3 && trace.reduction && trace.reduction->cause)
    turn_other_orderings_into_notes(*trace.reduction, trace.run);
  // Up to format 3, each wake-up inside libc was a step, even one that found no waiter. Formats 1
  // and 2 also had other rules of time, of fairness and of the heap.
  if (version < 4) trace.may_diverge = true;
}

}  // namespace stressmin
