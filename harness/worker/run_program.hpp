#pragma once

#include "harness/api/run_setup.hpp"
#include "monitor/engine.hpp"

namespace stressmin {

/// This is the main thread of every run. It runs the static constructors, `main` and `exit`.
void* start_program(void* unused);

/// Makes one run of the whole program in this process. The scheduler's feedback goes to `sink`.
Outcome run_program(const RunSetup& setup, const Plan& plan, FeedbackSink& sink,
                    const Listeners& listeners);

/// Goes on with the run in the child of a fork, which has this number.
void go_on_in_child(std::uint32_t number);

}  // namespace stressmin
