#include "replay/plan/plan.hpp"

#include <algorithm>

namespace stressmin {

KeptEvents events_to_keep(std::uint64_t events, std::span<const Interruption> interruptions) {
  constexpr std::uint64_t kAroundASwitch = 1 << 11;
  if (events <= kMostEventsKept) return {};
  KeptEvents kept{.spans = {{0, kEventsKeptAtEachEnd},
                            {events - kEventsKeptAtEachEnd, events + kEventsKeptAtEachEnd}}};
  for (const Interruption& each : interruptions) {
    for (const std::uint64_t at : {each.taken_over_at, each.resumed_at}) {
      if (at < events)
        kept.spans.push_back({at - std::min(at, kAroundASwitch), at + kAroundASwitch});
    }
  }
  std::ranges::sort(kept.spans, {}, &KeptEvents::Span::begin);
  return kept;
}

KeptEvents events_kept_in(const Run& run) {
  if (run.is_whole()) return {.spans = {{0, std::max(kMostEventsKept, run.totals.events)}}};
  KeptEvents kept{.spans = {}};
  std::uint64_t skipped = 0;
  std::uint64_t first = 0;
  for (const Gap& gap : run.gaps) {
    kept.spans.push_back({first + skipped, gap.before + skipped});
    skipped += gap.events;
    first = gap.before;
  }
  kept.spans.push_back({first + skipped, run.events.size() + skipped});
  return kept;
}

}  // namespace stressmin
