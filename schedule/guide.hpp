#pragma once

#include <vector>

#include "trace/run.hpp"

namespace stressmin {

/// An event as a scheduler expects it.
struct Step {
  ThreadIndex thread = kMainThread;  // an index into Guide::threads
  CallTag call = CallTag::outside;
  Site site = Site::any;
  ThreadIndex woken = kNone;  // for a notify
  EventKind kind = EventKind::start;
  bool spurious = false;
  bool preempts = false;
};

/// A sequence of steps to follow: a whole trace, or the retained part of one.
struct Guide {
  std::vector<ThreadRecord> threads;
  std::vector<Step> steps;
};

/// One step for each event of the run, in order.
Guide guide_of(const Run& run);

}  // namespace stressmin
