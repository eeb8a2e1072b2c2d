#pragma once

#include <utility>

#include "schedule/executor.hpp"
#include "tests/model/interpreter.hpp"
#include "trace/trace.hpp"

namespace stressmin::model {

/// A fake executor, which interprets a model in this process. It has no clock, so it never runs out
/// of time.
class ModelExecutor final : public Executor, private FeedbackSink {
 public:
  explicit ModelExecutor(Test test, std::uint32_t width = 1)
      : test_(std::move(test)), width_(width) {}

  std::vector<Outcome> run_all(std::span<const Plan> plans) override {
    std::vector<Outcome> outcomes;
    for (const Plan& plan : plans) outcomes.push_back(interpret(test_, plan, *this));
    runs_ += plans.size();
    return outcomes;
  }

  BatchResult run_batch(const Batch& wanted) override {
    BatchResult result;
    Batch batch = wanted;
    for (std::uint64_t number = batch.first; number < batch.first + batch.count; ++number) {
      batch.select(number);
      facts_.clear();
      const Outcome outcome = run(batch.plan);
      if (reaches(batch.goal, outcome)) {
        result.reached = number;
        result.steps_of_reached = outcome.steps;
        break;
      }
      ++result.runs;
      result.steps += outcome.steps;
      for (const Fact& fact : facts_) result.feedback.push_back({fact, number});
    }
    return result;
  }

  std::optional<Deadline> set_deadline(std::optional<Deadline> /*deadline*/) override { return {}; }
  [[nodiscard]] bool is_out_of_time() const override { return false; }
  [[nodiscard]] std::uint32_t width() const override { return width_; }
  [[nodiscard]] std::uint64_t runs() const override { return runs_; }

  /// Returns the first failing run under random schedules. Throws if there is none.
  Trace failing_trace(std::uint64_t seed = 1) {
    Batch batch{.goal = Batch::Goal::failure, .seed = seed, .count = 1000};
    batch.select(run_batch(batch).reached.value());
    return {.scenario = batch.plan.scenario, .run = run(batch.plan).run};
  }

 private:
  void write(const Fact& fact) override { facts_.push_back(fact); }

  Test test_;
  std::uint32_t width_;
  std::uint64_t runs_ = 0;
  std::vector<Fact> facts_;
};

}  // namespace stressmin::model
