#pragma once

#include <utility>

#include "replay/testbed/testbed.hpp"
#include "tests/model/interpreter.hpp"
#include "trace/trace.hpp"

namespace stressmin::model {

/// A fake executor, which interprets a model in this process. Its runs leave nothing behind, and
/// have no source lines.
class ModelExecutor final : public Executor, ProcessSharing, Annotator, FeedbackSink {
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
      result.work += outcome.work;
      if (reaches(batch.goal, outcome)) {
        result.reached = number;
        result.steps_of_reached = outcome.steps;
        break;
      }
      if (batch.goal == Batch::Goal::problem && outcome.ending == Ending::failed)
        facts_.emplace_back(feedback::Failed{outcome.signature, false});
      ++result.runs;
      result.steps += outcome.steps;
      for (const Fact& fact : facts_) result.feedback.push_back({fact, number});
    }
    return result;
  }

  [[nodiscard]] std::uint32_t width() const override { return width_; }
  [[nodiscard]] std::uint64_t runs() const { return runs_; }
  Testbed testbed() { return {*this, time_, costs_, *this, *this}; }

  /// Returns the first failing run under random schedules. Throws if there is none.
  Trace failing_trace(std::uint64_t seed = 1, Scenario scenario = {}) {
    Batch batch{
        .plan = {std::move(scenario)}, .goal = Batch::Goal::failure, .seed = seed, .count = 1000};
    batch.select(run_batch(batch).reached.value());
    return {.scenario = batch.plan.scenario, .run = run(batch.plan).run};
  }

 private:
  void write(const Fact& fact) override { facts_.push_back(fact); }
  void resolve(Run& /*run*/) override {}
  void annotate(Run& /*run*/) override {}
  [[nodiscard]] bool reuses_processes() const override { return false; }
  bool share_recordings(bool /*shares*/) override { return false; }
  bool isolate_runs() override { return false; }
  [[nodiscard]] std::vector<std::string> leftovers() const override { return {}; }
  Outcome run_without(const std::vector<std::string>& /*files*/, const Plan& plan) override {
    return run(plan);
  }

  TimeLimit time_;
  RunCosts costs_{*this};
  Test test_;
  std::uint32_t width_;
  std::uint64_t runs_ = 0;
  std::vector<Fact> facts_;
};

}  // namespace stressmin::model
