#pragma once

#include <cstdint>
#include <vector>

#include "monitor/engine/memory/address_space.hpp"
#include "replay/analysis_event.hpp"
#include "replay/scheduler.hpp"

// These two stand in for the plan's scheduler and analyses during the set-up, and keep what those
// have to be told afterwards.

namespace stressmin {

class SetUpScheduler final : public Scheduler {
 public:
  /// Forgets all but the first `kept` steps. Further ones are kept only if `keeps_steps`.
  void rewind(std::size_t kept, bool keeps_steps) {
    steps_.resize(kept);
    terms.needs_stacks = terms.needs_locations = keeps_steps;
    terms.sees_loops = true;
  }

  Grant next(const Point& point, const Threads& threads) override {
    if (!terms.needs_stacks) return {point.thread, kUnlimited};
    steps_.push_back(threads.pending(point.thread));
    return {point.thread};
  }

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

}  // namespace stressmin
