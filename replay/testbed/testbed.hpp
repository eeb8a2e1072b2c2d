#pragma once

#include "replay/executor.hpp"
#include "replay/testbed/run_costs.hpp"
#include "replay/testbed/time_limit.hpp"

namespace stressmin {

class Annotator {
 public:
  /// Gives every call stack its source lines.
  virtual void resolve(Run& run) = 0;

  /// Also gives every object its name, as a report needs it. That takes far longer.
  virtual void annotate(Run& run) = 0;

 protected:
  ~Annotator() = default;
};

/// All that the search, the reducer and the cause know of a test. It owns nothing, and is cheap to
/// copy. ProcessExecutor gives one for a real program, and tests/model for an interpreted one.
struct Testbed {
  /// Returns the same testbed, with its runs going through another executor.
  [[nodiscard]] Testbed through(Executor& other) const {
    return {other, time, costs, processes, annotator};
  }

  Executor& executor;
  TimeLimit& time;
  RunCosts& costs;
  ProcessSharing& processes;
  Annotator& annotator;
};

}  // namespace stressmin
