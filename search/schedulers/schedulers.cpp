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
void add_holds_for_orderings(const Schedule& schedule, std::vector<Hold>& holds);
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

std::unique_ptr<Scheduler> make_sampler(Sampler sampler, const Plan& plan, FeedbackSink& sink) {
  switch (sampler) {
    case Sampler::random: return make_random_scheduler(plan);
    case Sampler::pct: return make_pct_scheduler(plan);
    case Sampler::pos: return make_pos_scheduler(plan);
    case Sampler::urw: return make_urw_scheduler(plan);
    case Sampler::noise: return make_noise_scheduler(plan);
    case Sampler::aim: return make_aim_scheduler(plan, sink);
  }
  return nullptr;
}

struct SchedulerMaker {
  std::unique_ptr<Scheduler> operator()(const strategy::Sampled& sampled) const {
    std::unique_ptr<Scheduler> scheduler = make_sampler(sampled.sampler, plan, sink);
    Terms& terms = scheduler->terms;
    if (sampled.sampler <= Sampler::pos) add_holds_for_orderings(plan.schedule, terms.holds);
    if (!plan.schedule.filters_accesses) return scheduler;
    terms.filter = &plan.schedule.hints.coarse_filter;
    terms.skip(EventKind::call_end);
    // To put off an unlock, or the beginning of a call, does little more than to put off the next
    // step. In a long run, the samplers that go by places spend nothing on those.
    if (terms.needs_locations && plan.schedule.hints.has_many_choices()) {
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
    return make_exact_scheduler(exact.choices);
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
  return scheduler;
}

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const Plan& plan, FeedbackSink& sink) {
  if (plan.schedule.lead.steps == 0) return make_for_strategy(plan, sink);
  return make_lead_scheduler(plan.schedule.lead,
                             [&plan, &sink] { return make_for_strategy(plan, sink); });
}

}  // namespace stressmin
