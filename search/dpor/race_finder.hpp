#pragma once

#include "replay/outcome/feedback.hpp"
#include "search/dpor/step_log.hpp"

namespace stressmin::dpor {

/// A thread that has to be tried at a step although no race asks for it, because the run has never
/// shown what it would do next.
struct Unseen {
  StepNumber step;
  ThreadIndex thread;
};

/// Orders the steps of a run by happens-before, and sends the planner each race that ends in a new
/// step, and each open option. Two steps *race* if they conflict and nothing else orders them.
void send_races(const StepLog& log, StepNumber first_new_step, std::span<const Unseen> unseen,
                FeedbackSink& sink);

}  // namespace stressmin::dpor
