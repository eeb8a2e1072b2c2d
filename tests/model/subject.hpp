#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "ddmin/reducer.hpp"
#include "tests/model/executor.hpp"

namespace stressmin::model {

/// Returns the failing run with the most preemptions among a few.
inline Trace tangled_trace(ModelExecutor& executor, const Scenario& scenario) {
  std::vector<Trace> traces;
  for (std::uint64_t seed = 1; seed <= 4; ++seed)
    traces.push_back(executor.failing_trace(seed, scenario));
  return std::ranges::max(traces, {},
                          [](const Trace& each) { return each.run.totals.preemptions; });
}

/// A reducer of a failing run of the test.
struct Subject {
  explicit Subject(Test test, const Scenario& scenario = {})
      : executor(std::move(test)),
        trace(tangled_trace(executor, scenario)),
        reducer(executor.testbed(), {trace.scenario, trace.run}, trace.limits, options) {}

  /// Runs the pass until it gets no further.
  const Complexity& after(void (*pass)(Reducer&), std::uint64_t allowance = 40'000'000) {
    for (Complexity before; before != reducer.complexity(); pass(reducer)) {
      before = reducer.complexity();
      reducer.begin_pass("pass", {allowance});
    }
    return reducer.complexity();
  }

  ModelExecutor executor;
  Trace trace;
  ReduceOptions options;
  Reducer reducer;
};

inline Test with_fixed_total(Test test, std::uint64_t total) {
  test.check = [total](FinalState& state) { return state.memory[kX] == total; };
  return test;
}

}  // namespace stressmin::model
