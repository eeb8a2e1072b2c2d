#pragma once

#include <vector>

#include "replay/outcome/feedback.hpp"
#include "replay/plan/plan.hpp"
#include "replay/scheduler.hpp"
#include "search/analysis/number_map.hpp"

namespace stressmin {

/// Tells the planner of what a run reaches that no earlier run has, and of the way there.
///
/// A *feature* is a place, the rough size of an atomic's value at a place, or in a short run, the
/// values of all atomics together with the places of all threads. None of them says which thread is
/// where, so runs that only swap identical threads have the same features.
class FeatureWatcher {
 public:
  /// It also tells of the way to each place whose frequency is below `rare_passes`.
  FeatureWatcher(const SchedulerHints& hints, std::uint32_t rare_passes, FeedbackSink& sink);

  void add_thread() { places_.push_back(0); }

  /// The running thread has come to a scheduling point.
  void arrive(const Threads& threads);

  /// The thread takes the next step.
  void note_choice(ThreadIndex thread, const Threads& threads);

 private:
  void note(std::uint64_t feature, feedback::Reached::Kind kind, const Threads& threads) {
    if (!known_.has(static_cast<std::uint32_t>(feature))) send(feature, kind, threads);
  }
  void send(std::uint64_t feature, feedback::Reached::Kind kind, const Threads& threads);

  const FeatureSet& known_;
  const PlaceFrequencies& frequencies_;
  FeedbackSink& sink_;
  std::uint32_t rare_passes_;
  bool follows_states_;
  Operation last_;  // that was chosen
  std::vector<Stretch> stretches_;
  std::size_t stretches_sent_ = 0;
  NumberMap sent_;
  NumberMap values_;                   // a hash of that of each atomic, by its address
  std::vector<std::uint64_t> places_;  // a hash of that of each thread
  std::uint64_t state_ = 0;            // the sum of all those
};

}  // namespace stressmin
