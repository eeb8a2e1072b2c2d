#include "schedule/guide.hpp"

namespace stressmin {

Guide guide_of(const Run& run) {
  Guide guide{.threads = run.threads, .steps = {}};
  guide.steps.reserve(run.events.size());
  for (const Event& event : run.events) {
    const bool notifies = event.kind == EventKind::notify;
    guide.steps.push_back({.thread = event.thread,
                           .call = call_tag_of(run, event),
                           .stack_hash = stack_hash_of(run, event),
                           .woken = notifies ? static_cast<ThreadIndex>(event.value) : kNone,
                           .kind = event.kind,
                           .spurious = (event.flags & kSpurious) != 0,
                           .preempts = (event.flags & kPreempts) != 0});
  }
  return guide;
}

}  // namespace stressmin
