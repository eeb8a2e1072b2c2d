#include "search/schedulers/schedulers.hpp"

#include "replay/exact.hpp"
#include "replay/guided.hpp"
#include "replay/serial.hpp"

namespace stressmin {

// Each of these is defined in the file of its scheduler.
using SamplerMaker = std::unique_ptr<Scheduler>(const Plan&);
SamplerMaker make_random_scheduler, make_pct_scheduler, make_pos_scheduler, make_urw_scheduler,
    make_noise_scheduler;
std::unique_ptr<StepWatcher> make_behaviour_watcher(const SchedulerHints& hints,
                                                    FeedbackSink& sink);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Path& path, const Plan& plan,
                                          FeedbackSink& sink);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Dpor& dpor, const Plan& plan,
                                          FeedbackSink& sink);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Sparse& sparse, const Plan& plan);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Ordered& ordered, const Plan& plan);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Hold& hold, const Plan& plan);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Scattered& scattered, const Plan& plan);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Mutated& mutated, const Plan& plan);

namespace {

std::unique_ptr<Scheduler> make_sampler(Sampler sampler, const Plan& plan) {
  switch (sampler) {
    case Sampler::random: return make_random_scheduler(plan);
    case Sampler::pct: return make_pct_scheduler(plan);
    case Sampler::pos: return make_pos_scheduler(plan);
    case Sampler::urw: return make_urw_scheduler(plan);
    case Sampler::noise: return make_noise_scheduler(plan);
  }
  return nullptr;
}

struct SchedulerMaker {
  std::unique_ptr<Scheduler> operator()(const strategy::Sampled& sampled) const {
    std::unique_ptr<Scheduler> scheduler = make_sampler(sampled.sampler, plan);
    Terms& terms = scheduler->terms;
    for (const Deviation& deviation : sampled.deviations) {
      if (const auto* hold = std::get_if<Hold>(&deviation)) terms.holds.push_back(*hold);
    }
    if (!plan.schedule.filters_accesses) return scheduler;
    terms.filter = &plan.schedule.hints.coarse_filter;
    terms.skip(EventKind::call_end);
    // To put off an unlock, or the beginning of a call, does little more than to put off the next
    // step. A long run spends nothing on those.
    if (plan.schedule.hints.has_many_choices()) {
      terms.skip(EventKind::unlock);
      terms.skip(EventKind::call_begin);
    }
    return scheduler;
  }

  /// An exhaustive search has to make every choice that can matter, so it gets the fine filter.
  std::unique_ptr<Scheduler> operator()(const strategy::Path& path) const {
    std::unique_ptr<Scheduler> scheduler = make_scheduler(path, plan, sink);
    if (plan.schedule.filters_accesses) scheduler->terms.filter = &plan.schedule.hints.filter;
    return scheduler;
  }

  std::unique_ptr<Scheduler> operator()(const strategy::Dpor& dpor) const {
    return make_scheduler(dpor, plan, sink);
  }

  std::unique_ptr<Scheduler> operator()(const strategy::Exact& exact) const {
    return make_exact_scheduler(exact.choices, plan.scenario.stall.count() != 0);
  }

  std::unique_ptr<Scheduler> operator()(const auto& other) const {
    return make_scheduler(other, plan);
  }

  const Plan& plan;
  FeedbackSink& sink;
};

std::unique_ptr<Scheduler> make_for_strategy(const Plan& plan, FeedbackSink& sink) {
  std::unique_ptr<Scheduler> scheduler =
      std::visit(SchedulerMaker{plan, sink}, plan.schedule.strategy);
  std::vector<Hold>& holds = scheduler->terms.holds;
  holds.insert(holds.begin(), plan.schedule.holds.begin(), plan.schedule.holds.end());
  if (plan.schedule.is_watched) {
    scheduler->terms.watcher = make_behaviour_watcher(plan.schedule.hints, sink);
    scheduler->terms.needs_locations = true;
  }
  return scheduler;
}

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const Plan& plan, FeedbackSink& sink) {
  if (plan.schedule.lead.steps == 0) return make_for_strategy(plan, sink);
  return make_lead_scheduler(plan.schedule.lead,
                             [&plan, &sink] { return make_for_strategy(plan, sink); });
}

}  // namespace stressmin
