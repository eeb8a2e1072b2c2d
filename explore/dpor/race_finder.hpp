#pragma once

#include "explore/dpor/step_log.hpp"
#include "schedule/feedback.hpp"

namespace stressmin::dpor {

/// What is new in a run, and how it has ended.
struct RunOutline {
  StepNumber first_new_step = 0;
  /// These threads could have taken the last step, had that not ended the process.
  ThreadMask cut_off = 0;
};

/// Orders the steps of a run by happens-before, and sends the planner each race that ends in a new
/// step, and each open option. Two steps *race* if they conflict and nothing else orders them.
void send_races(const StepLog& log, RunOutline outline, FeedbackSink& sink);

}  // namespace stressmin::dpor
