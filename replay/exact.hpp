#pragma once

#include <memory>

#include "trace/plan.hpp"
#include "trace/scheduler.hpp"

namespace stressmin {

/// Follows the schedule's guide step for step, and gives up at the first step that differs. The
/// schedule must outlive the scheduler.
std::unique_ptr<Scheduler> make_exact_scheduler(const Schedule& schedule);

}  // namespace stressmin
