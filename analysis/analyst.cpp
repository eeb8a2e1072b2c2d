#include "analysis/analyst.hpp"

#include <array>

namespace stressmin {
namespace {

struct Entry {
  AnalysisMaker* make;
  Scrutiny from;
};

constexpr auto kAnalyses = std::to_array<Entry>({
    {make_sharing, Scrutiny::learn},
    {make_race_detector, Scrutiny::check},
    {make_eraser, Scrutiny::check},
    {make_avio, Scrutiny::check},
    {make_goodlock, Scrutiny::check},
    {make_census, Scrutiny::profile},
});

}  // namespace

Watcher* Analyst::begin_run(const Plan& plan) {
  const bool races_fail_test = plan.limits.races_fail_test;
  active_.clear();
  if (plan.scrutiny == Scrutiny::none && !races_fail_test) return nullptr;
  all_.resize(kAnalyses.size());
  for (std::size_t i = 0; i < kAnalyses.size(); ++i) {
    const auto [make, from] = kAnalyses[i];
    if (plan.scrutiny < from && !(races_fail_test && make == make_race_detector)) continue;
    if (!all_[i]) all_[i] = make(history_, findings_);
    all_[i]->begin_run();
    active_.push_back(all_[i].get());
  }
  wants_stacks_ = races_fail_test || plan.scrutiny >= Scrutiny::check;
  history_.clear();
  findings_.begin_run(races_fail_test);
  return this;
}

void Analyst::end_run() {
  for (Analysis* analysis : active_) analysis->end_run();
}

void Analyst::on_thread(ThreadIndex /*thread*/, ThreadKey key) { history_.add_thread(key); }

const Failure* Analyst::on_action(const Action& action) {
  if (history_.is_full()) [[unlikely]] {
    findings_.tell(Sighting::Kind::overflow, Spot::none);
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
