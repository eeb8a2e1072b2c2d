#include "replay/plan/schedule.hpp"

namespace stressmin {

Schedule exact_schedule(const Run& run) { return {strategy::Exact{run.choices}}; }

Schedule schedule_along(const Run& run) {
  return run.is_whole() ? Schedule{strategy::Guided{guide_of(run)}} : exact_schedule(run);
}

strategy::Sparse sparse_strategy(const Run& model, std::uint32_t preemptions) {
  strategy::Sparse sparse{.preemptions = preemptions};
  for (const Event& event : model.events) {
    ++sparse.steps;
    if (is_synchronization(event.kind)) ++sparse.synchronizations;
  }
  return sparse;
}

}  // namespace stressmin
