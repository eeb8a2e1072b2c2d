#include "replay/plan/guide.hpp"

namespace stressmin {

Guide guide_of(const Run& run) {
  Guide guide{.threads = run.threads, .steps = {}};
  guide.steps.reserve(run.events.size());
  for (const Event& event : run.events) {
    guide.steps.push_back({.thread = event.thread,
                           .call = call_tag_of(run, event),
                           .stack_hash = stack_hash_of(run, event),
                           .woken = chosen_by(event),
                           .kind = event.kind,
                           .spurious = (event.flags & kSpurious) != 0,
                           .preempts = (event.flags & kPreempts) != 0,
                           .lag = event.lag()});
  }
  return guide;
}

}  // namespace stressmin
