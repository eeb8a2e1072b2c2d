#include "search/analysis/pipeline.hpp"

#include <array>

namespace stressmin {
namespace {

template <AnalysisLevel Least>
bool from(const Plan& plan) {
  return plan.analysis_level >= Least;
}

bool measures_coverage(const Plan& plan) { return !plan.coverage_options.metrics.empty(); }

bool checks_races(const Plan& plan) {
  return from<AnalysisLevel::check>(plan) || plan.checks_every_run();
}

struct ListedAnalysis {
  AnalysisMaker* make;
  bool (*is_wanted)(const Plan&);
};

constexpr auto kAnalyses = std::to_array<ListedAnalysis>({
    {make_sharing, from<AnalysisLevel::learn>},
    {make_race_detector, checks_races},
    {make_eraser, from<AnalysisLevel::check>},
    {make_avio, from<AnalysisLevel::check>},
    {make_goodlock, from<AnalysisLevel::check>},
    {make_step_counter, from<AnalysisLevel::profile>},
    {make_coverage_meter, measures_coverage},
});

}  // namespace

AnalysisListener* AnalysisPipeline::begin_run(const Plan& plan) {
  active_.clear();
  wants_stacks_ = checks_races(plan) || measures_coverage(plan);
  if (plan.analysis_level == AnalysisLevel::none && !wants_stacks_) return nullptr;
  output_.begin_run(plan);
  all_.resize(kAnalyses.size());
  for (std::size_t i = 0; i < kAnalyses.size(); ++i) {
    if (!kAnalyses[i].is_wanted(plan)) continue;
    if (!all_[i]) all_[i] = kAnalyses[i].make(log_, output_);
    all_[i]->begin_run();
    active_.push_back(all_[i].get());
  }
  log_.clear(plan.analyzed_steps());
  has_overflowed_ = false;

  return this;
}

void AnalysisPipeline::end_run() {
  for (Analysis* analysis : active_) analysis->end_run();
}

void AnalysisPipeline::on_thread(ThreadIndex /*thread*/, ThreadKey key) { log_.add_thread(key); }

void AnalysisPipeline::on_origin(const Origin& origin) {
  for (Analysis* analysis : active_) analysis->on_origin(origin);
}

const Failure* AnalysisPipeline::on_event(const AnalysisEvent& incoming) {
  if (log_.is_full()) [[unlikely]] {
    output_.send_once(feedback::Overflow());
    has_overflowed_ = true;
    return nullptr;
  }
  output_.set_racing(false);
  const IndexedEvent& event = log_.add(incoming);
  for (Analysis* analysis : active_) analysis->on_event(event);
  return output_.failure();
}

void AnalysisPipeline::on_wake(ThreadIndex waker, ThreadIndex woken) {
  if (log_.is_full()) return;
  for (Analysis* analysis : active_) analysis->on_wake(waker, woken);
}

void AnalysisPipeline::on_fresh_memory(std::uint64_t address, std::uint64_t size) {
  if (!log_.is_full()) log_.forget(address, size);
}

void AnalysisPipeline::on_benign_memory(std::uint64_t address, std::uint64_t size) {
  for (Analysis* analysis : active_) analysis->on_benign_memory(address, size);
}

}  // namespace stressmin
