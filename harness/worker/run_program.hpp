#pragma once

#include <functional>
#include <vector>
#include "harness/api/run_setup.hpp"
#include "monitor/engine/engine.hpp"

namespace stressmin {

/// This is the main thread of every run. It runs the static constructors, `main` and `exit`.
void* start_program(void* unused);

/// Returns the memory that holds the program's arguments, which some programs change.
std::vector<AddressRange> memory_of_arguments();

/// Gives the later runs of this process other arguments.
void replace_arguments(const std::vector<std::string>& arguments);

/// Where a run is to pause, and what is to be done there.
struct Pause {
  std::uint64_t offer = 0;
  std::function<void()> make_checkpoint;
};

/// Makes one run of the program in this process. The scheduler's feedback goes to `sink`. The
/// outcome lasts until the next run.
Outcome& run_program(const RunSetup& setup, const Plan& plan, FeedbackSink& sink,
                     const Listeners& listeners, const Pause& pause = {});

/// Goes on with the run in the child of a fork, which has this number.
void go_on_in_child(std::uint32_t number);

}  // namespace stressmin
