#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "replay/testbed/testbed.hpp"

namespace stressmin {

/// Decides how long each run of a search may be, and how its time passes.
///
/// Most failures need little of a long test, but a check at its end needs all of it, and a test
/// that works "for ten seconds" may need as many steps as a real machine would make. So there are
/// three kinds of run, and each gets a fixed share of the steps: *cut* runs of doubling lengths,
/// whole runs, and whole runs with a slow clock. The first and the last are made only where they
/// differ from the second.
class RunLengths {
 public:
  explicit RunLengths(std::uint64_t known_length = 0) : longest_(known_length) {}

  /// Sets the cut and the pacing of a run that samples. It is cut well after `least_steps`, if at
  /// all. `is_last` says that the search will make no further one.
  void assign(RunSpec& spec, std::uint64_t least_steps, bool is_last);

  /// `specs` are those of the runs from `first` on, and `result` is what came of them.
  void learn(std::span<const RunSpec> specs, std::uint64_t first, const BatchResult& result);

  [[nodiscard]] std::uint64_t cut_runs() const { return cut_runs_; }

  [[nodiscard]] bool has_ended() const { return has_ended_; }

  /// Returns the Outcome::length of the longest run that has passed.
  [[nodiscard]] std::uint64_t longest() const { return longest_; }

  /// Returns the Limits::endless for the next runs. It outlasts several of the longest starvations.
  [[nodiscard]] std::uint64_t endless() const {
    return has_ended_ || longest_ != 0 ? kProportionOfADoubt * std::max(longest_, kShortRun)
                                       : kUnlimited;
  }

  /// A run is in doubt once it is so many times as long as any that has ended.
  static constexpr std::uint64_t kProportionOfADoubt = 8;

 private:
  enum Kind : std::uint8_t { kCut, kWhole, kSlow };

  static Kind kind_of(const RunSpec& spec);
  [[nodiscard]] Kind choose(bool is_last) const;
  std::uint64_t next_cut(std::uint64_t least_steps);
  [[nodiscard]] std::uint64_t steps_of_next_slow_run() const;
  [[nodiscard]] std::uint64_t usual_steps() const {
    return whole_steps_ / std::max<std::uint64_t>(whole_runs_, 1);
  }

  std::array<std::uint64_t, 3> planned_{};  // steps, as estimated, by kind
  std::uint64_t whole_runs_ = 0;            // those that were meant to be, with their steps
  std::uint64_t whole_steps_ = 0;
  std::uint64_t longest_ = 0;
  std::uint64_t cuts_ = 0;  // that have been planned
  std::uint64_t cut_runs_ = 0;
  std::uint64_t slow_runs_ = 0;
  bool has_ended_ = false;
  bool is_hurried_ = false;
};

}  // namespace stressmin
