#pragma once

#include <string>
#include <vector>

#include "replay/outcome/outcome.hpp"

namespace stressmin {

/// How far runs are kept from each other. At first the runs of a batch share a process, and each
/// recorded run has a fresh one.
class ProcessSharing {
 public:
  /// Returns whether the runs of a batch share a process, which makes each about 50 times cheaper.
  [[nodiscard]] virtual bool reuses_processes() const = 0;

  /// Says whether recorded runs may share a process too, and returns what held before. What one of
  /// them shows counts only once a fresh process has replayed it.
  virtual bool share_recordings(bool shares) = 0;

  /// Gives each later run a process of its own, and runs one at a time. Returns false if that was
  /// so already.
  virtual bool isolate_runs() = 0;

  /// Returns the files that runs have made, and that are still there.
  [[nodiscard]] virtual std::vector<std::string> leftovers() const = 0;

  /// Records a run with private files, among which these are missing.
  virtual Outcome run_without(const std::vector<std::string>& files, const Plan& plan) = 0;

 protected:
  ~ProcessSharing() = default;
};

/// Lets recorded runs share processes, or forbids it, for as long as it lives.
class ScopedSharing {
 public:
  ScopedSharing(ProcessSharing& processes, bool shares)
      : processes_(processes), outer_(processes.share_recordings(shares)) {}
  ScopedSharing(const ScopedSharing&) = delete;
  ScopedSharing& operator=(const ScopedSharing&) = delete;
  ~ScopedSharing() { processes_.share_recordings(outer_); }

 private:
  ProcessSharing& processes_;
  bool outer_;
};

}  // namespace stressmin
