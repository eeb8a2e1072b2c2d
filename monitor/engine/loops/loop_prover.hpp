#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "monitor/engine/clock.hpp"
#include "monitor/engine/memory/memory_hasher.hpp"
#include "monitor/engine/ready_set.hpp"
#include "monitor/engine/stack/location_resolver.hpp"
#include "monitor/engine/thread_table.hpp"

namespace stressmin {

/// Proves that a thread cannot leave its loop by itself, and says what follows if none can.
///
/// A proof takes some tens of microseconds, so a loop is proven once in a run and is known by its
/// shape afterwards. Only a livelock or a long jump of time has a proof of its own. Other threads
/// may change what a circle reads, so it is *settled* only after a whole lap in which no thread has
/// done anything new. That stretch of time is an *epoch*.
///
/// A loop that counts its tries never comes back to the same state. If all threads have done
/// nothing but poll and yield or sleep for very long, and no memory has changed, that is a
/// *presumed* livelock.
class LoopProver {
 public:
  struct Conclusion {
    Thread* due = nullptr;  // Only this thread's deadline can change anything.
    bool is_near = false;   // A livelock is about to be reported.
    bool is_livelock = false;
    bool is_presumed = false;
  };

  LoopProver(const ThreadTable& threads, const ReadySet& ready, const Clock& clock,
             const MemoryHasher& memory, LocationResolver& resolver)
      : threads_(threads), ready_(ready), clock_(clock), memory_(memory), resolver_(resolver) {}

  void reset(std::uint64_t standstill_limit);
  void set_standstill_limit(std::uint64_t steps) { standstill_limit_ = steps; }

  void note_news() { ++epoch_; }

  /// Begins a proof for a thread whose look has had no news for some laps.
  void attempt(Thread& thread);

  /// That thread is about to take one more such step.
  Conclusion examine(Thread& thread, bool can_continue, std::uint64_t steps);

  [[nodiscard]] bool everyone_spins() const {
    return standstill_.epoch == epoch_ && standstill_.everyone_spins;
  }

 private:
  /// What earlier attempts have shown of a loop.
  struct Verdict {
    std::uint64_t period = 0;  // if it is a circle
    std::uint32_t sightings = 0;
  };

  /// The steps of the present epoch.
  struct Standstill {
    std::uint64_t epoch = 0;
    std::uint64_t began = 0;
    std::uint64_t ready_age = 0;
    std::uint64_t yields = 0;  // with the sleeps
    std::uint64_t sleeps = 0;
    std::uint64_t polls = 0;
    std::uint64_t next_scan = 0;
    std::uint64_t next_comparison = 0;
    std::optional<std::uint64_t> memory;  // its hash at the last comparison
    bool everyone_spins = false;
  };

  void visit_anchor(Thread& thread);
  void end_attempt(Loop& loop, std::uint64_t period);
  void count(Thread& thread, std::uint64_t steps);
  [[nodiscard]] bool is_settled(const Thread& thread) const;
  [[nodiscard]] bool disturb_each_other() const;
  Conclusion conclude(const Thread& running, std::uint64_t idle_steps);
  Conclusion presume(std::uint64_t idle_steps);

  const ThreadTable& threads_;
  const ReadySet& ready_;
  const Clock& clock_;
  const MemoryHasher& memory_;
  LocationResolver& resolver_;
  std::unordered_map<std::uint64_t, Verdict> verdicts_;  // by Proof::shape
  std::uint64_t epoch_ = 1;
  std::uint64_t standstill_limit_ = 0;
  Standstill standstill_;
};

}  // namespace stressmin
