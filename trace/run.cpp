#include "trace/run.hpp"

#include <algorithm>
#include <utility>

#include "trace/generated.hpp"

namespace stressmin {

RunSize size_of(const Run& run) {
  return {.threads = run.threads.empty() ? 0 : run.threads.size() - 1,
          .calls = run.totals.calls,
          .preemptions = run.totals.preemptions,
          .events = run.totals.events,
          .weak_choices = run.totals.weak_choices};
}

Totals count_events(const Run& run) {
  Totals totals{.events = run.events.size(), .calls = run.calls.size()};
  ThreadIndex running = kMainThread;
  for (const Event& event : run.events) {
    totals.preemptions += (event.flags & kPreempts) != 0 ? 1 : 0;
    totals.weak_choices += event.lag() != 0 ? 1 : 0;
    totals.switches += std::exchange(running, event.thread) != event.thread ? 1 : 0;
  }
  return totals;
}

std::uint64_t number_of(const Run& run, std::size_t event) {
  std::uint64_t number = event;
  for (const Gap& gap : run.gaps) number += gap.before <= event ? gap.events : 0;
  return number;
}

std::uint32_t event_numbered(const Run& run, std::uint64_t number) {
  for (const Gap& gap : run.gaps) {
    if (number < gap.before) break;
    if (number - gap.before < gap.events) return kNone;
    number -= gap.events;
  }
  return number < run.events.size() ? static_cast<std::uint32_t>(number) : kNone;
}

bool interrupts(const Run& run, std::size_t event) {
  if (event == 0 || std::ranges::binary_search(run.gaps, event, {}, &Gap::before)) return false;
  const Event& before = run.events[event - 1];
  return (run.events[event].flags & kPreempts) != 0 ||
         (before.kind == EventKind::yield && before.thread != run.events[event].thread);
}

ThreadIndex index_of(const Run& run, ThreadKey key) {
  const auto found = std::ranges::find(run.threads, key, &ThreadRecord::key);
  return found == run.threads.end() ? kNone : static_cast<ThreadIndex>(found - run.threads.begin());
}

StackHash stack_hash_of(const Run& run, const Event& event) {
  return event.call_stack == kNone ? StackHash::any : run.call_stacks[event.call_stack].stack_hash;
}

CallTag call_tag_of(const Run& run, const Event& event) {
  return event.call == kNone ? CallTag::outside : tag_of(run.calls[event.call].id);
}

std::string_view method_of(const Run& run, CallIndex call) {
  std::string_view text = run.calls[call].text;
  const bool is_generated = run.calls[call].team == generated::kTeam;
  if (is_generated && (text.starts_with("a.") || text.starts_with("b."))) text.remove_prefix(2);
  return text.substr(0, text.find('('));
}

const DetectorReport& failing_race_of(const Run& run) {
  static const DetectorReport kNoRace;
  const auto& reports = run.detector_reports;
  const auto last =
      std::ranges::find_if(reports.rbegin(), reports.rend(), is_race, &DetectorReport::kind);
  return last == reports.rend() ? kNoRace : *last;
}

}  // namespace stressmin
