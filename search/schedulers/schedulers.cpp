#include "search/schedulers/schedulers.hpp"

#include "replay/exact.hpp"
#include "replay/guided.hpp"
#include "replay/serial.hpp"

namespace stressmin {

// Each of these is defined in the file of its scheduler.
using SamplerMaker = std::unique_ptr<Scheduler>(const Plan&);
SamplerMaker make_random_scheduler, make_pct_scheduler, make_pos_scheduler, make_urw_scheduler,
    make_noise_scheduler;
std::unique_ptr<Scheduler> make_aim_scheduler(const Plan& plan, FeedbackSink& sink);
std::unique_ptr<Scheduler> with_holding(std::unique_ptr<Scheduler> base, const Plan& plan);
std::unique_ptr<Scheduler> with_constraints(std::unique_ptr<Scheduler> base, const Plan& plan);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Path& path, const Plan& plan,
                                          FeedbackSink& sink);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Dpor& dpor, const Plan& plan,
                                          FeedbackSink& sink);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Sparse& sparse, const Plan& plan);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Ordered& ordered, const Plan& plan);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Hold& hold, const Plan& plan);
std::unique_ptr<Scheduler> make_scheduler(const strategy::Mutated& mutated, const Plan& plan);

namespace {

std::unique_ptr<Scheduler> make_sampler(Sampler sampler, const Plan& plan, FeedbackSink& sink) {
  switch (sampler) {
    case Sampler::random: return with_holding(make_random_scheduler(plan), plan);
    case Sampler::pct: return with_holding(make_pct_scheduler(plan), plan);
    case Sampler::pos: return with_holding(make_pos_scheduler(plan), plan);
    case Sampler::urw: return make_urw_scheduler(plan);
    case Sampler::noise: return make_noise_scheduler(plan);
    case Sampler::aim: return make_aim_scheduler(plan, sink);
  }
  return nullptr;
}

struct SchedulerMaker {
  std::unique_ptr<Scheduler> operator()(const strategy::Sampled& sampled) const {
    std::unique_ptr<Scheduler> scheduler = make_sampler(sampled.sampler, plan, sink);
    if (plan.schedule.filters_accesses)
      scheduler->filter_coarsely(plan.schedule.hints.coarse_filter, sampled.orderings);
    return scheduler;
  }

  /// An exhaustive search has to make every choice that can matter, so it gets the fine filter.
  std::unique_ptr<Scheduler> operator()(const strategy::Path& path) const {
    std::unique_ptr<Scheduler> scheduler = make_scheduler(path, plan, sink);
    if (plan.schedule.filters_accesses) scheduler->filter_with(plan.schedule.hints.filter);
    return scheduler;
  }

  std::unique_ptr<Scheduler> operator()(const strategy::Dpor& dpor) const {
    return make_scheduler(dpor, plan, sink);
  }

  std::unique_ptr<Scheduler> operator()(const strategy::Exact& exact) const {
    return make_exact_scheduler(exact.choices);
  }

  std::unique_ptr<Scheduler> operator()(const auto& other) const {
    return make_scheduler(other, plan);
  }

  const Plan& plan;
  FeedbackSink& sink;
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const Plan& plan, FeedbackSink& sink) {
  return with_constraints(std::visit(SchedulerMaker{plan, sink}, plan.schedule.strategy), plan);
}

}  // namespace stressmin
