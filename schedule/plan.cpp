#include "schedule/plan.hpp"

#include <algorithm>

namespace stressmin {

Windows windows_for(std::uint64_t events, std::span<const Interruption> interruptions) {
  constexpr std::uint64_t kAtEachEnd = 1 << 14;
  constexpr std::uint64_t kAroundASwitch = 1 << 11;
  if (events <= kMostEventsKept) return {};
  Windows windows{.spans = {{0, kAtEachEnd}, {events - kAtEachEnd, events + kAtEachEnd}}};
  for (const Interruption& each : interruptions) {
    for (const std::uint64_t at : {each.taken_over_at, each.resumed_at}) {
      if (at < events)
        windows.spans.push_back({at - std::min(at, kAroundASwitch), at + kAroundASwitch});
    }
  }
  std::ranges::sort(windows.spans, {}, &Windows::Span::begin);
  return windows;
}

Windows windows_of(const Run& run) {
  if (run.is_whole()) return {.spans = {{0, std::max(kMostEventsKept, run.totals.events)}}};
  Windows windows{.spans = {}};
  std::uint64_t skipped = 0;
  std::uint64_t first = 0;
  for (const Gap& gap : run.gaps) {
    windows.spans.push_back({first + skipped, gap.before + skipped});
    skipped += gap.events;
    first = gap.before;
  }
  windows.spans.push_back({first + skipped, run.events.size() + skipped});
  return windows;
}

}  // namespace stressmin
