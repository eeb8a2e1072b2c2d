#pragma once

#include <memory>

#include "trace/plan.hpp"
#include "trace/scheduler.hpp"

namespace stressmin {

/// The scheduler that a plan asks for. The plan must outlive it.
std::unique_ptr<Scheduler> make_scheduler(const Plan& plan);

std::unique_ptr<Scheduler> make_random_scheduler(const Plan& plan);
std::unique_ptr<Scheduler> make_sparse_scheduler(const Plan& plan);

}  // namespace stressmin
