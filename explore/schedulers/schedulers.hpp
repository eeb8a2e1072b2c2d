#pragma once

#include <memory>

#include "trace/plan.hpp"
#include "trace/scheduler.hpp"
#include "trace/sighting.hpp"

namespace stressmin {

/// The scheduler that a plan asks for. The plan must outlive it.
std::unique_ptr<Scheduler> make_scheduler(const Plan& plan, Logbook& logbook);

std::unique_ptr<Scheduler> make_random_scheduler(const Plan& plan);
std::unique_ptr<Scheduler> make_sparse_scheduler(const Plan& plan);
std::unique_ptr<Scheduler> make_pct_scheduler(const Plan& plan);
std::unique_ptr<Scheduler> make_pos_scheduler(const Plan& plan);
std::unique_ptr<Scheduler> make_urw_scheduler(const Plan& plan);
std::unique_ptr<Scheduler> make_path_scheduler(const Plan& plan, Logbook& logbook);
std::unique_ptr<Scheduler> make_noise_scheduler(const Plan& plan);
std::unique_ptr<Scheduler> make_ordered_scheduler(const Plan& plan);
std::unique_ptr<Scheduler> make_window_scheduler(const Plan& plan);

/// The sequel of the strategies that sample.
std::unique_ptr<Scheduler> make_burst_scheduler(std::uint64_t seed);

/// Lets `base` choose among the threads that the plan's orderings do not hold back.
std::unique_ptr<Scheduler> with_holding(std::unique_ptr<Scheduler> base, const Plan& plan);

}  // namespace stressmin
