#pragma once

#include <optional>
#include <span>
#include <vector>

#include "replay/event_sink.hpp"
#include "replay/outcome/feedback.hpp"
#include "replay/plan/plan.hpp"
#include "search/analysis/event_log.hpp"

namespace stressmin {

/// Takes what the analyses find, and passes each thing on once.
class AnalysisOutput {
 public:
  /// Reports go to the event sink in full, where there is one.
  AnalysisOutput(const EventLog& log, FeedbackSink& sink, EventSink* event_sink)
      : log_(log), sink_(sink), event_sink_(event_sink) {}

  void begin_run(const Plan& plan);

  [[nodiscard]] const CoverageOptions& coverage_options() const { return coverage_options_; }

  /// Returns whether the run is part of an exhaustive search, which must hear of every conflict.
  [[nodiscard]] bool is_exhaustive() const { return is_exhaustive_; }

  /// Returns every race of the run so far, if its coverage depends on them.
  [[nodiscard]] std::span<const std::array<Time, 2>> races() const { return races_; }

  /// Passes a fact on, unless this process has passed on one of the same type and key before.
  /// Returns whether it is new to this run.
  bool send_once(const Fact& fact, std::uint64_t key = 0) {
    const std::uint32_t last = std::exchange(last_run_[key + fact.index() * kGoldenRatio], run_);
    if (last == 0) sink_.write(fact);
    return last != run_;
  }
  void send(const Fact& fact) { sink_.write(fact); }
  void send_suspicion(Ordering ordering) {
    send_once(feedback::Suspicion{ordering}, pair_key(ordering.at, ordering.until));
  }

  /// The accesses come in the order in which they happened. A race `is_weak` if stronger memory
  /// orders would have prevented it.
  void report(DetectorReport::Kind kind, std::span<const Time> accesses, bool is_weak = false);
  [[nodiscard]] bool wants_weak_races() const { return plan_->limits.weak_races_fail_test; }

  void set_racing(bool is_racing) { is_racing_ = is_racing; }
  /// Returns whether the event in progress races, whether or not that is reported.
  [[nodiscard]] bool is_racing() const { return is_racing_; }

  /// Returns whether atomic accesses may have a lag.
  [[nodiscard]] bool has_weak_memory() const { return has_weak_memory_; }

  /// Asks the search to try `waiting` with `overtaking` just before it.
  void suggest(const IndexedEvent& waiting, const IndexedEvent& overtaking);

  /// Returns the race that ends the run, if races fail the test and there was one.
  [[nodiscard]] const Failure* failure() const { return failure_ ? &*failure_ : nullptr; }

 private:
  [[nodiscard]] bool fails_test(std::uint64_t places, bool is_weak) const;

  const EventLog& log_;
  FeedbackSink& sink_;
  EventSink* event_sink_;
  NumberMap last_run_;  // in which each thing was found
  std::uint32_t run_ = 0;
  const Plan* plan_ = nullptr;
  bool is_exhaustive_ = false;
  bool is_racing_ = false;
  bool has_weak_memory_ = false;
  bool has_witnessed_race_ = false;
  CoverageOptions coverage_options_;
  std::vector<std::array<Time, 2>> races_;
  std::optional<Failure> failure_;
};

}  // namespace stressmin
