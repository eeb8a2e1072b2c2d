#pragma once

#include <functional>
#include <memory>
#include <span>

#include "replay/plan/plan.hpp"
#include "replay/plan/schedule.hpp"
#include "replay/scheduler.hpp"

namespace stressmin {

/// Makes these choices and leaves all else to the default, so with none it runs the test serially.
/// A choice that cannot be made is passed over: whoever needs the very same run compares the two.
std::unique_ptr<Scheduler> make_exact_scheduler(std::span<const Choice> choices = {},
                                                bool has_stall = false);

using SchedulerFactory = std::function<std::unique_ptr<Scheduler>()>;

/// Does the same up to the end of the lead, and only then makes the scheduler for the rest.
std::unique_ptr<Scheduler> make_lead_scheduler(const Lead& lead, SchedulerFactory make_successor);

}  // namespace stressmin
