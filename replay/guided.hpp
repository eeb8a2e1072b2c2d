#pragma once

#include <memory>

#include "trace/plan.hpp"
#include "trace/scheduler.hpp"

namespace stressmin {

/// Follows the plan's guide as closely as the program allows. The plan must outlive the scheduler.
std::unique_ptr<Scheduler> make_guided_scheduler(const Plan& plan);

}  // namespace stressmin
