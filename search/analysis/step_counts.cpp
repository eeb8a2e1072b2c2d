// How many steps each thread took at each location, from which PCT and the uniform walk estimate
// the next run.

#include "search/analysis/analysis.hpp"

namespace stressmin {
namespace {

class StepCounter final : public Analysis {
 public:
  using Analysis::Analysis;

  void begin_run() override { steps_.clear(); }

  void on_event(const IndexedEvent& event) override {
    if (event.visibility == Visibility::step && event.kind != EventKind::call_end)
      ++steps_[pair_key(event.thread, event.location_id)];
  }

  void end_run() override {
    for (const auto& [key, steps] : steps_.entries()) {
      const ThreadKey thread = log_.key_of(static_cast<ThreadIndex>(key >> 32));
      output_.send(
          feedback::StepCount{{thread, LocationId{static_cast<std::uint32_t>(key)}, steps}});
    }
  }

 private:
  NumberMap steps_;
};

}  // namespace

std::unique_ptr<Analysis> make_step_counter(EventLog& log, AnalysisOutput& output) {
  return std::make_unique<StepCounter>(log, output);
}

}  // namespace stressmin
