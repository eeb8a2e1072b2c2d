#pragma once

#include <memory>
#include <vector>

#include "replay/plan/plan.hpp"
#include "search/analysis/analysis.hpp"

namespace stressmin {

/// Shows a run's events to the analyses that its plan asks for.
class AnalysisPipeline final : public AnalysisListener {
 public:
  AnalysisPipeline(FeedbackSink& sink, EventSink* event_sink) : output_(log_, sink, event_sink) {}

  /// Returns itself, or null if there is nothing to analyze.
  AnalysisListener* begin_run(const Plan& plan);
  void end_run();

  [[nodiscard]] bool wants_stacks() const override { return wants_stacks_; }
  [[nodiscard]] bool wants_origins() const override {
    return !output_.coverage_options().metrics.empty();
  }
  [[nodiscard]] bool is_full() const override { return has_overflowed_; }
  [[nodiscard]] bool has_just_raced() const override { return output_.is_racing(); }
  void on_origin(const Origin& origin) override;
  void on_thread(ThreadIndex thread, ThreadKey key) override;
  const Failure* on_event(const AnalysisEvent& incoming) override;
  void on_wake(ThreadIndex waker, ThreadIndex woken) override;
  void on_fresh_memory(std::uint64_t address, std::uint64_t size) override;
  void on_benign_memory(std::uint64_t address, std::uint64_t size) override;

 private:
  EventLog log_;
  AnalysisOutput output_;
  std::vector<std::unique_ptr<Analysis>> all_;  // each is made when it is first needed
  std::vector<Analysis*> active_;
  bool wants_stacks_ = false;
  bool has_overflowed_ = false;
};

}  // namespace stressmin
