#include "harness/worker/run_program.hpp"

#include "explore/schedulers/schedulers.hpp"

namespace stressmin {

Outcome run_program(const RunSetup& setup, const Plan& plan, Logbook& logbook,
                    const Audience& audience) {
  run_setup = setup;
  setup.transcript->is_open = false;
  setup.transcript->size = 0;
  return engine->run(plan, *make_scheduler(plan, logbook), audience, start_program);
}

}  // namespace stressmin
