#pragma once

#include "monitor/engine/pipelines/event_recorder.hpp"
#include "monitor/engine/run_state.hpp"
#include "replay/analysis_event.hpp"

namespace stressmin {

/// Takes a run from the engine to the analyses, if its plan asks for any. The memory model hears of
/// implied orderings and of fresh memory here too.
class AnalysisFeed {
 public:
  AnalysisFeed(RunState& run, LoadedModules& modules, const ThreadContextPool& contexts,
               LocationResolver& resolver)
      : run_(run), modules_(modules), contexts_(contexts), resolver_(resolver) {}

  /// With null, nothing more is analyzed.
  void attach(AnalysisListener* listener) { listener_ = listener; }
  [[nodiscard]] AnalysisListener* listener() const { return listener_; }

  /// The accesses of the set-up and of a tail are ordered with those of all other threads. A
  /// listener that measures coverage hears those of a tail all the same.
  void ignore_accesses(bool ignores) {
    ignores_accesses_ =
        ignores && (run_.count() <= 1 || listener_ == nullptr || !listener_->wants_origins());
  }
  [[nodiscard]] bool hears_accesses() const { return listener_ != nullptr && !ignores_accesses_; }

  /// Passes on the operation that the thread has just done, and returns the failure that this
  /// amounts to, or null. A listener must be attached. `recorder` is null unless the run is
  /// recorded.
  [[gnu::noinline]] const Failure* pass_on(const Thread& self, std::uint64_t value,
                                           std::uint8_t flags, EventRecorder* recorder);

  /// Tells of an ordering that is no step of its own.
  void note_implied(const Thread& self, EventKind kind, const void* object) {
    if (run_.memory_model.is_on()) [[unlikely]] {
      order_memory(self, kind, object);
    }
    if (listener_ != nullptr) [[unlikely]] {
      pass_on_implied(self, kind, object);
    }
  }

  /// Tells of an ordering that the program claims, and that a real build does not make.
  void note_annotated(const Thread& self, EventKind kind, const void* object) {
    if (listener_ != nullptr) pass_on_implied(self, kind, object);
  }

  /// Tells an exhaustive search that a function of the runtime stores its result for the test.
  void note_result_stored(const Thread& self, const void* address, std::uint32_t size,
                          Caller caller, EventRecorder* recorder);

  /// Returns whether the word may be a pointer to the test's memory, with or without a tag.
  [[nodiscard]] bool is_pointer(std::uint64_t word) const;

  void note_fresh_memory(const void* address, std::size_t size) {
    forget_stores(address, size);
    if (listener_ != nullptr) [[unlikely]] {
      listener_->on_fresh_memory(reinterpret_cast<std::uintptr_t>(address), size);
    }
  }

  void note_allocation(const Thread& self, const void* block, std::size_t size, Caller caller) {
    forget_stores(block, size);
    if (listener_ != nullptr) [[unlikely]] {
      pass_on_allocation(self, reinterpret_cast<std::uintptr_t>(block), size, caller);
    }
  }

  /// A new thread gets the stack and the thread-locals of one that is gone.
  void note_reused_context(std::uint32_t context);
  void note_start(const Thread& thread);

  /// Returns whether code without hooks may hand work from one thread to another.
  bool has_unseen_code() { return modules_.may_order_unseen() || has_unseen_library(); }

 private:
  /// Returns whether the run has opened a library that has no hooks.
  bool has_unseen_library();

  void forget_stores(const void* address, std::size_t size) {
    if (run_.memory_model.is_on()) [[unlikely]] {
      run_.memory_model.forget(reinterpret_cast<std::uintptr_t>(address), size);
    }
  }
  void order_memory(const Thread& self, EventKind kind, const void* object);
  void pass_on_implied(const Thread& self, EventKind kind, const void* object,
                       MemoryOrder order = MemoryOrder::seq_cst);
  void strengthen(const Thread& self, AnalysisEvent& event, std::uint64_t value);
  void pass_on_allocation(const Thread& self, std::uintptr_t block, std::size_t size,
                          Caller caller);

  RunState& run_;
  LoadedModules& modules_;
  const ThreadContextPool& contexts_;
  LocationResolver& resolver_;
  AnalysisListener* listener_ = nullptr;
  bool ignores_accesses_ = false;
};

}  // namespace stressmin
