#pragma once

#include <algorithm>
#include <span>

#include "monitor/engine/pipelines/analysis_feed.hpp"
#include "monitor/engine/pipelines/recording_pipeline.hpp"

namespace stressmin {

/// Joins the memory model of monitor/weak/model.hpp, which knows nothing of the engine, to a run.
///
/// In a run whose scenario has the model on, each atomic access asks it for the lags that are open,
/// and the scheduler chooses one. The default is 0, so a run without weak choices is the same under
/// every model. Atomics with hooks, locks, spawns and joins order just what C++ says. Whatever else
/// might order threads lets them learn all, and where that takes a choice away, there is no proof.
class WeakMemory {
 public:
  WeakMemory(RunState& run, RecordingPipeline& recording, AnalysisFeed& analysis,
             LocationResolver& resolver, WorkerStatus& status)
      : run_(run),
        recording_(recording),
        analysis_(analysis),
        resolver_(resolver),
        status_(status) {}

  /// Returns whether the atomic operation that the thread has been chosen for has to be made by
  /// the functions below. Otherwise it acts on real memory.
  [[gnu::always_inline]] bool models_atomic(const Thread& self, MemoryOrder order) {
    if (self.visibility == Visibility::alone || self.scopes.hide_from(kEngine)) return false;
    if (order != MemoryOrder::seq_cst && run_.weakness == Weakness::none)
      run_.weakness = Weakness::has_orders;
    return run_.memory_model.is_on() &&
           self.operation.address % std::max(self.operation.size, 1U) == 0;
  }

  /// Chooses the record that the access uses, and returns its value. The orders of `access` may be
  /// strengthened.
  [[gnu::noinline]] weak::Value begin_atomic(Thread& self, weak::Access& access);
  [[gnu::noinline]] void finish_load(const Thread& self, const weak::Access& access,
                                     MemoryOrder order);
  /// Returns whether the value is the newest, which real memory has to get.
  [[gnu::noinline]] bool finish_store(const Thread& self, const weak::Access& access,
                                      weak::Value value);
  [[gnu::noinline]] void make_fence(Thread& self, MemoryOrder order);

  /// Tells the model, which must be on, of any operation that has ended.
  [[gnu::noinline]] void note_operation(const Thread& self, std::uint64_t value);
  /// Notes whether the operation that the detectors have just seen may guard other data.
  [[gnu::noinline]] void note_race(Thread& self);

 private:
  void prepare_for_atomic(Thread& self, weak::Access& access);
  std::uint8_t choose_lag(Thread& self, std::span<const std::uint8_t> lags);
  [[nodiscard]] MemoryOrder with_dependency(const weak::Access& access, MemoryOrder order,
                                            weak::Value value) const;

  RunState& run_;
  RecordingPipeline& recording_;
  AnalysisFeed& analysis_;
  LocationResolver& resolver_;
  WorkerStatus& status_;
};

}  // namespace stressmin
