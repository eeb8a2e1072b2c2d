#include "analysis/pipeline.hpp"

#include <array>

namespace stressmin {
namespace {

template <Scrutiny Least>
bool from(const Plan& plan) {
  return plan.scrutiny >= Least;
}

bool measures_coverage(const Plan& plan) { return !plan.gauges.metrics.empty(); }

bool checks_races(const Plan& plan) {
  return from<Scrutiny::check>(plan) || plan.checks_every_run();
}

struct ListedAnalysis {
  AnalysisMaker* make;
  bool (*is_wanted)(const Plan&);
};

constexpr auto kAnalyses = std::to_array<ListedAnalysis>({
    {make_sharing, from<Scrutiny::learn>},
    {make_race_detector, checks_races},
    {make_eraser, from<Scrutiny::check>},
    {make_avio, from<Scrutiny::check>},
    {make_goodlock, from<Scrutiny::check>},
    {make_census, from<Scrutiny::profile>},
    {make_coverage_meter, measures_coverage},
});

}  // namespace

Watcher* Analyst::begin_run(const Plan& plan) {
  active_.clear();
  wants_stacks_ = checks_races(plan) || measures_coverage(plan);
  if (plan.scrutiny == Scrutiny::none && !wants_stacks_) return nullptr;
  all_.resize(kAnalyses.size());
  for (std::size_t i = 0; i < kAnalyses.size(); ++i) {
    if (!kAnalyses[i].is_wanted(plan)) continue;
    if (!all_[i]) all_[i] = kAnalyses[i].make(history_, findings_);
    all_[i]->begin_run();
    active_.push_back(all_[i].get());
  }
  history_.clear(plan.watched_steps());
  has_overflowed_ = false;
  findings_.begin_run(plan);
  return this;
}

void Analyst::end_run() {
  for (Analysis* analysis : active_) analysis->end_run();
}

void Analyst::on_thread(ThreadIndex /*thread*/, ThreadKey key) { history_.add_thread(key); }

void Analyst::on_origin(const Origin& origin) {
  for (Analysis* analysis : active_) analysis->on_origin(origin);
}

const Failure* Analyst::on_action(const Action& action) {
  if (history_.is_full()) [[unlikely]] {
    findings_.tell(feedback::Overflow());
    has_overflowed_ = true;
    return nullptr;
  }
  const Deed& deed = history_.add(action);
  for (Analysis* analysis : active_) analysis->on_deed(deed);
  return findings_.failure();
}

void Analyst::on_wake(ThreadIndex waker, ThreadIndex woken) {
  if (history_.is_full()) return;
  for (Analysis* analysis : active_) analysis->on_wake(waker, woken);
}

void Analyst::on_fresh_memory(std::uint64_t address, std::uint64_t size) {
  if (!history_.is_full()) history_.forget(address, size);
}

void Analyst::on_benign_memory(std::uint64_t address, std::uint64_t size) {
  for (Analysis* analysis : active_) analysis->on_benign_memory(address, size);
}

}  // namespace stressmin
