#pragma once

#include <memory>

#include "replay/plan/plan.hpp"
#include "replay/scheduler.hpp"

namespace stressmin {

/// Follows the guide as closely as the program allows. The plan must outlive the scheduler.
std::unique_ptr<Scheduler> make_scheduler(const strategy::Guided& guided, const Plan& plan);

}  // namespace stressmin
