#pragma once

#include <chrono>
#include <optional>

#include "cli/reproduce/native_build.hpp"
#include "os/sandbox/command.hpp"
#include "trace/trace.hpp"

namespace stressmin {

/// Runs a plain build of a trace's test on real threads, in the sandbox.
class NativeTest {
 public:
  /// What a patch does to the test.
  struct Change {
    std::chrono::microseconds delay{};  // at most, in one run
    std::uint32_t failing_line = 0;     // at which the trace's check then stands
    EnvironmentChanges environment;
  };

  NativeTest(const Trace& trace, const NativeBuild& build, OutsideAccess access)
      : trace_(trace), build_(build), access_(access) {}

  /// Finds out how long a run takes, which tells a hang from a slow run. It has to come first.
  void time_a_run();
  [[nodiscard]] std::chrono::microseconds usual_time() const { return usual_time_; }

  /// `patience` multiplies the time after which it counts as hanging.
  [[nodiscard]] CommandResult run(const Change& change, int patience = 1) const;

  /// Returns whether that run has failed as the trace does.
  [[nodiscard]] bool fails_alike(const CommandResult& result, const Change& change) const;

  /// Returns what AddressSanitizer has to be told, to notice the trace's failure.
  [[nodiscard]] std::string sanitizer_options() const;

  [[nodiscard]] bool is_hang() const { return !trace_.run.failure->waiters.empty(); }
  /// Returns the file and the line of a check that prints those when it fails.
  [[nodiscard]] std::optional<std::pair<std::string, std::uint32_t>> place_of_check() const;

 private:
  const Trace& trace_;
  const NativeBuild& build_;
  OutsideAccess access_;
  std::chrono::microseconds usual_time_{};
};

}  // namespace stressmin
