#pragma once

#include "replay/testbed/testbed.hpp"

namespace stressmin {

/// An executor that counts the work of another. One unit is a step of a run that is not recorded,
/// or some ten nanoseconds. Unlike time, the count is the same on any machine and with any number
/// of workers, so a budget of work leaves a reduction a function of its seed.
class WorkCounter final : public Executor {
 public:
  explicit WorkCounter(const Testbed& inner) : inner_(inner.executor), costs_(inner.costs) {}

  [[nodiscard]] std::uint64_t work() const { return work_; }

  /// A run that is made ahead of time is taken back, and charged if it turns out to be needed.
  void charge(const Outcome& outcome) { work_ += work_of(outcome); }
  void refund(const Outcome& outcome) { work_ -= work_of(outcome); }

  std::vector<Outcome> run_all(std::span<const Plan> plans) override {
    std::vector<Outcome> outcomes = inner_.run_all(plans);
    for (const Outcome& outcome : outcomes) work_ += work_of(outcome);
    return outcomes;
  }

  BatchResult run_batch(const Batch& batch) override {
    constexpr std::uint64_t kWorkOfABatch = 30'000;
    BatchResult result = inner_.run_batch(batch);
    work_ += kWorkOfABatch + result.steps + result.steps_of_reached +
             result.runs * 4 * costs_.overhead_of_a_run();
    return result;
  }

  [[nodiscard]] std::uint32_t width() const override { return inner_.width(); }

 private:
  static std::uint64_t work_of(const Outcome& outcome) {
    constexpr std::uint64_t kWorkOfARecording = 80'000;
    constexpr std::uint64_t kWorkOfAKeptEvent = 10;
    return kWorkOfARecording + outcome.steps + outcome.silent_steps / kSilentStepsPerEvent +
           kWorkOfAKeptEvent * outcome.run.events.size();
  }

  Executor& inner_;
  const RunCosts& costs_;
  std::uint64_t work_ = 0;
};

}  // namespace stressmin
