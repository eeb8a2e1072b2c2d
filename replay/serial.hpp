#pragma once

#include <memory>

#include "trace/plan.hpp"
#include "trace/scheduler.hpp"

namespace stressmin {

/// Runs each call whole, unless it gives way. The guide's steps, if there are any, give the order
/// in which threads start and calls begin. After them the schedule's variant and seed choose. The
/// schedule must outlive the scheduler.
std::unique_ptr<Scheduler> make_serial_scheduler(const Schedule& schedule);

}  // namespace stressmin
