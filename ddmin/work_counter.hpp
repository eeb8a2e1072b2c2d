#pragma once

#include "schedule/executor.hpp"

namespace stressmin {

/// An executor that counts the work of another. One unit is a step of a run that is not recorded,
/// or some ten nanoseconds. Unlike time, the count is the same on any machine and with any number
/// of workers, so a budget of work leaves a reduction a function of its seed.
class WorkCounter final : public Executor {
 public:
  explicit WorkCounter(Executor& inner) : inner_(inner) {}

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
             result.runs * 4 * overhead_of_a_run();
    return result;
  }

  std::optional<Deadline> set_deadline(std::optional<Deadline> deadline) override {
    return inner_.set_deadline(deadline);
  }
  [[nodiscard]] bool is_out_of_time() const override { return inner_.is_out_of_time(); }
  void annotate(Run& run) override { inner_.annotate(run); }
  [[nodiscard]] std::uint32_t width() const override { return inner_.width(); }
  [[nodiscard]] bool reuses_processes() const override { return inner_.reuses_processes(); }
  [[nodiscard]] std::uint64_t overhead_of_a_run() const override {
    return inner_.overhead_of_a_run();
  }
  void calibrate() override { inner_.calibrate(); }
  bool share_recordings(bool shares) override { return inner_.share_recordings(shares); }
  [[nodiscard]] bool interrupted() const override { return inner_.interrupted(); }
  [[nodiscard]] std::uint64_t runs() const override { return inner_.runs(); }

 private:
  static std::uint64_t work_of(const Outcome& outcome) {
    constexpr std::uint64_t kWorkOfARecording = 80'000;
    constexpr std::uint64_t kWorkOfAKeptEvent = 10;
    return kWorkOfARecording + outcome.steps + outcome.silent_steps / kSilentStepsPerEvent +
           kWorkOfAKeptEvent * outcome.run.events.size();
  }

  Executor& inner_;
  std::uint64_t work_ = 0;
};

}  // namespace stressmin
