#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "monitor/memory/address_space.hpp"
#include "schedule/analysis_event.hpp"
#include "schedule/scheduler.hpp"

// The *set-up* is the beginning of a run in which nothing can be chosen. It ends before the first
// spawn, marked call, pick or wait. It is the same under every plan, so a worker makes it once, and
// starts its later runs from a checkpoint in it.
//
// The plan's scheduler and analyses take no part in it. The two classes here stand in for them, and
// keep what they have to be told afterwards. Every run goes that way, so a run from a checkpoint
// and a whole one cannot differ.

namespace stressmin {

class SetUpScheduler final : public Scheduler {
 public:
  /// Forgets all but the first `kept` steps. Further ones are kept only if `keeps_steps`.
  void rewind(std::size_t kept, bool keeps_steps) {
    steps_.resize(kept);
    wants_stack_hashes_ = keeps_steps;
    granted_steps_ = keeps_steps ? 0 : UINT32_MAX;
  }

  ThreadIndex next(const Point& point, const Threads& threads) override {
    if (wants_stack_hashes_) steps_.push_back(threads.pending(point.thread));
    return point.thread;
  }

  [[nodiscard]] bool wants_location_ids() const override { return wants_stack_hashes_; }
  [[nodiscard]] const std::vector<Operation>& steps() const { return steps_; }

 private:
  std::vector<Operation> steps_;
};

/// All of the set-up comes before all that other threads do, so the analyses need very little of
/// it.
class SetUpListener final : public AnalysisListener {
 public:
  struct Facts {
    std::vector<AnalysisEvent> held_locks;  // the events that took them
    std::vector<AddressRange> benign_memory;
  };

  void tell(AnalysisListener& listener) const;

  [[nodiscard]] bool wants_stacks() const override { return true; }
  [[nodiscard]] bool wants_origins() const override { return false; }
  [[nodiscard]] bool is_full() const override { return false; }
  void on_thread(ThreadIndex /*thread*/, ThreadKey /*key*/) override {}
  void on_origin(const Origin& /*origin*/) override {}
  const Failure* on_event(const AnalysisEvent& event) override;
  void on_wake(ThreadIndex /*waker*/, ThreadIndex /*woken*/) override {}
  void on_fresh_memory(std::uint64_t /*address*/, std::uint64_t /*size*/) override {}
  void on_benign_memory(std::uint64_t address, std::uint64_t size) override {
    facts.benign_memory.push_back({address, address + size});
  }

  Facts facts;
};

/// A place in the set-up at which a checkpoint can be made.
struct CheckpointOffer {
  std::uint64_t number = 0;  // It is the same in every run. 0 stands for the start of the program.
  std::uint64_t silent_steps = 0;  // before it
  std::uint64_t cost = 0;          // of getting there, in such steps
};

/// What the set-up has asked of its plan so far. A plan that answers otherwise cannot use a
/// checkpoint that lies after that.
struct SetUpInputs {
  bool has_read_a_clock = false;
  bool has_called_rand = false;
  std::optional<CheckpointOffer> before_date;  // the last offer, when it first read the date
};

}  // namespace stressmin
