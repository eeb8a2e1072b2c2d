#include "explore/strategies.hpp"

#include "replay/exact.hpp"
#include "replay/guided.hpp"
#include "replay/serial.hpp"

namespace stressmin {

std::unique_ptr<Scheduler> make_scheduler(const Plan& plan) {
  switch (plan.schedule.strategy) {
    case Strategy::random: return make_random_scheduler(plan);
    case Strategy::sparse: return make_sparse_scheduler(plan);
    case Strategy::serial: return make_serial_scheduler(plan.schedule);
    case Strategy::guided: return make_guided_scheduler(plan);
    case Strategy::exact: return make_exact_scheduler(plan.schedule);
  }
  return nullptr;
}

}  // namespace stressmin
