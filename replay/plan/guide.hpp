#pragma once

#include <vector>

#include "trace/run.hpp"

namespace stressmin {

/// An event as a scheduler expects it.
struct GuideStep {
  ThreadIndex thread = kMainThread;  // an index into Guide::threads
  CallTag call = CallTag::outside;
  StackHash stack_hash = StackHash::any;
  ThreadIndex woken = kNone;  // for a notify or a kill
  EventKind kind = EventKind::start;
  bool spurious = false;
  bool preempts = false;
  std::uint8_t lag = 0;
};

/// A sequence of steps to follow: a whole trace, or the retained part of one.
struct Guide {
  std::vector<ThreadRecord> threads;
  std::vector<GuideStep> steps;
};

/// Returns one step for each event of the run, in order.
Guide guide_of(const Run& run);

}  // namespace stressmin
