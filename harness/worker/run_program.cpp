#include "harness/worker/run_program.hpp"

#include "explore/schedulers/schedulers.hpp"

namespace stressmin {

Outcome run_program(const RunSetup& setup, const Plan& plan, FeedbackSink& sink,
                    const Listeners& listeners) {
  run_setup = setup;
  setup.history->is_open = false;
  setup.history->size = 0;
  return engine->run(plan, *make_scheduler(plan, sink), listeners, start_program);
}

}  // namespace stressmin
