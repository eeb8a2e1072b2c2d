#pragma once

#include "replay/testbed/testbed.hpp"

namespace stressmin {

/// An executor that counts the work of another. Unlike time, the count is the same on any machine
/// and with any number of workers, so a budget of work leaves a reduction a function of its seed.
class WorkCounter final : public Executor {
 public:
  explicit WorkCounter(const Testbed& inner) : inner_(inner.executor) {}

  [[nodiscard]] std::uint64_t work() const { return work_; }

  /// Runs that are made ahead of time go through this, and are charged if they turn out to be
  /// needed.
  [[nodiscard]] Executor& uncounted() const { return inner_; }

  void charge(const Outcome& outcome) {
    constexpr std::uint64_t kWorkOfARecording = 40'000;
    constexpr std::uint64_t kWorkOfAKeptEvent = 15;
    work_ += kWorkOfARecording + outcome.work + kWorkOfAKeptEvent * outcome.run.events.size();
  }

  void charge(const Batch& batch, const BatchResult& result) {
    constexpr std::uint64_t kWorkOfABatch = 10'000;
    const std::uint64_t lead = batch.plan.schedule.lead.steps;
    work_ += kWorkOfABatch + result.work + (lead > kWorkOfABranch ? lead : 0);
  }

  std::vector<Outcome> run_all(std::span<const Plan> plans) override {
    std::vector<Outcome> outcomes = inner_.run_all(plans);
    for (const Outcome& outcome : outcomes) charge(outcome);
    return outcomes;
  }

  BatchResult run_batch(const Batch& batch) override {
    BatchResult result = inner_.run_batch(batch);
    charge(batch, result);
    return result;
  }

  [[nodiscard]] std::uint32_t width() const override { return inner_.width(); }

 private:
  Executor& inner_;
  std::uint64_t work_ = 0;
};

}  // namespace stressmin
