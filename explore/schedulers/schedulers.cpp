#include "explore/schedulers/schedulers.hpp"

#include "replay/exact.hpp"
#include "replay/guided.hpp"
#include "replay/serial.hpp"

namespace stressmin {
namespace {

std::unique_ptr<Scheduler> make_unsifted(const Plan& plan, Logbook& logbook) {
  switch (plan.schedule.strategy) {
    case Strategy::random: return with_holding(make_random_scheduler(plan), plan);
    case Strategy::pct: return with_holding(make_pct_scheduler(plan), plan);
    case Strategy::pos: return with_holding(make_pos_scheduler(plan), plan);
    case Strategy::noise: return make_noise_scheduler(plan);
    case Strategy::urw: return make_urw_scheduler(plan);
    case Strategy::path: return make_path_scheduler(plan, logbook);
    case Strategy::ordered: return make_ordered_scheduler(plan);
    case Strategy::sparse: return make_sparse_scheduler(plan);
    case Strategy::serial: return make_serial_scheduler(plan.schedule);
    case Strategy::guided: return make_guided_scheduler(plan);
    case Strategy::exact: return make_exact_scheduler(plan.schedule.choices);
    case Strategy::window: return make_window_scheduler(plan);
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const Plan& plan, Logbook& logbook) {
  std::unique_ptr<Scheduler> scheduler = make_unsifted(plan, logbook);
  const Schedule& schedule = plan.schedule;
  // An exhaustive search numbers its choices, and promises to make every one that can matter.
  if (schedule.sifts && schedule.strategy == Strategy::path) {
    scheduler->sift_with(schedule.lore.sieve);
  } else if (schedule.sifts) {
    scheduler->sift_coarsely(schedule.lore.coarse_sieve, schedule.marks);
  }
  return scheduler;
}

}  // namespace stressmin
