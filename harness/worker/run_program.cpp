#include "harness/worker/run_program.hpp"

#include <sys/auxv.h>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>

#include "monitor/kernel/processes/turns.hpp"
#include "search/schedulers/schedulers.hpp"

namespace stressmin {
namespace {

/// What the run in progress has been given. A child of the test's finds it here.
struct Assignment {
  const Plan* plan = nullptr;
  FeedbackSink* sink = nullptr;
  const Listeners* listeners = nullptr;
};

constinit Assignment assignment;

/// Calls `start` with the plan, the scheduler and the listeners for the process with this number.
/// One that is not searched runs whole, and under the default schedule.
decltype(auto) start_process(std::uint32_t number, auto start) {
  const Plan& plan = *assignment.plan;
  if (number == kernel::process_table->searched)
    return start(plan, make_scheduler(plan, *assignment.sink), *assignment.listeners);
  auto* plain =
      new Plan{.scenario = {.seed = plan.scenario.seed, .parameters = plan.scenario.parameters},
               .schedule = {strategy::Exact()},
               .limits = plan.limits,
               .environment_seed = plan.environment_seed,
               .ends_at_first_spawn = plan.ends_at_first_spawn};
  plain->limits.pass_rule.ends_at_printed_checks = false;
  plain->limits.events = kUnlimited;
  plain->scenario.pacing.pace = plan.scenario.pacing.pace;
  plain->scenario.date_seed = plan.scenario.date_seed;
  engine->status().note(LastingChange::process);
  return start(*plain, make_scheduler(*plain, *assignment.sink), {.is_searched = false});
}

/// The kernel's random bytes for the program are an input like any other.
void steady_random_bytes(const Plan& plan) {
  static auto* const bytes = reinterpret_cast<std::byte*>(::getauxval(AT_RANDOM));
  const std::array words = {scramble(plan.scenario.seed + plan.environment_seed),
                            mix(plan.scenario.seed, plan.environment_seed)};
  std::memcpy(bytes, words.data(), sizeof words);
}

}  // namespace

Outcome& run_program(const RunSetup& setup, const Plan& plan, FeedbackSink& sink,
                     const Listeners& listeners, const Pause& pause) {
  run_setup = setup;
  if (!kernel::is_child()) {
    setup.history->is_open = false;
    setup.history->size = 0;
  }
  assignment = {&plan, &sink, &listeners};
  steady_random_bytes(plan);
  return start_process(
      kernel::own_number(),
      [&](const Plan& own, std::unique_ptr<Scheduler> scheduler,
          const Listeners& told) -> Outcome& {
        if (Outcome* outcome = engine->run(own, *scheduler, told, start_program, pause.offer))
          return *outcome;
        pause.make_checkpoint();
        return *engine->run(own, *scheduler, told, start_program);
      });
}

void go_on_in_child(std::uint32_t number) {
  start_process(number,
                [](const Plan& own, std::unique_ptr<Scheduler> scheduler, const Listeners& told) {
                  // The process ends with its run, and the scheduler with it.
                  engine->restart(own, *scheduler.release(), told);
                });
}

}  // namespace stressmin
