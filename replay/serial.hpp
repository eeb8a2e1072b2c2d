#pragma once

#include <memory>

#include "replay/plan/plan.hpp"
#include "replay/scheduler.hpp"

namespace stressmin {

/// Runs each call whole, unless it gives way. The order's steps, if there are any, give the order
/// in which threads start and calls begin. After them the schedule's variant and seed choose. The
/// plan must outlive the scheduler.
std::unique_ptr<Scheduler> make_scheduler(const strategy::Serial& serial, const Plan& plan);

}  // namespace stressmin
