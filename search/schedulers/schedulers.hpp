#pragma once

#include <memory>

#include "replay/outcome/feedback.hpp"
#include "replay/plan/plan.hpp"
#include "replay/scheduler.hpp"

namespace stressmin {

/// Returns the scheduler that a plan asks for. The plan must outlive it.
std::unique_ptr<Scheduler> make_scheduler(const Plan& plan, FeedbackSink& sink);

/// Returns the scheduler to which a sampler hands the rest of a long run.
std::unique_ptr<Scheduler> make_burst_scheduler(std::uint64_t seed);

}  // namespace stressmin
