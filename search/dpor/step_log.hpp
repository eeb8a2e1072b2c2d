#pragma once

#include <array>
#include <span>
#include <vector>

#include "replay/plan/dpor.hpp"
#include "replay/plan/plan.hpp"
#include "replay/scheduler.hpp"
#include "search/analysis/number_map.hpp"

namespace stressmin::dpor {

using StepNumber = std::uint32_t;  // 0 stands for none

/// All that a thread does from one scheduling point to the next.
struct Step {
  ThreadIndex thread = kMainThread;
  std::uint32_t first_touch = 0;
  ThreadMask enabled = 0;
  ThreadMask asleep = 0;   // when it was chosen
  StepNumber cause = 0;    // the spawn, finish, wake-up or signal without which it could not be
  StepNumber waker = 0;    // a wake-up that its timeout could have come before
  StepNumber rival = 0;    // if it waits for a lock: the last step on that at which it was free
  std::uint64_t lock = 0;  // and the address that stands for that lock
  std::uint32_t events = 0;
  bool follows_all = false;  // It had to wait until no other thread could run.
  bool is_forced = false;    // The engine has left no choice of thread here.
  bool is_late_lap = false;  // of a long loop, in which no other thread is let in
  bool is_pending = false;   // The run has ended while the thread was blocked before it.
};

/// A choice within a step, other than that of its thread.
struct InnerChoice {
  StepNumber step = 0;
  std::uint32_t number = 0;  // within the step
  std::uint32_t options = 0;
  /// For each option of a weak choice, this has the oldest store that it misses, if that is known.
  std::array<StepNumber, kStoresKept> missed{};
};

/// The steps of one run, with all that each touches. This is where the dependence between
/// operations is defined: two steps of different threads commute unless their touches conflict.
class StepLog {
 public:
  explicit StepLog(const Plan& plan);

  void add_thread();
  /// The thread is about to take a step.
  void begin_step(Step step, const Operation& operation);
  /// The last step has left its thread at a scheduling point.
  void end_step(const Threads& threads);
  void add_event(const AnalysisEvent& event, const Threads& threads);
  /// Of what comes before the first step, only the locks that stay held matter.
  void add_event_of_set_up(const AnalysisEvent& event);
  /// The step has called a function that is not seen. Returns whether other threads may notice.
  bool add_library_call();
  void add_wake(ThreadIndex woken) { lives_[woken].woken_at = size(); }
  void add_allocation(std::uint64_t address, std::uint64_t size);
  void add_choice(const OpenChoice& choice, std::uint32_t number, const Operation& operation);
  /// Adds a step for each thread that the run has left waiting for a lock.
  void add_pending_steps(const Threads& threads);

  [[nodiscard]] StepNumber size() const { return static_cast<StepNumber>(steps_.size() - 1); }
  [[nodiscard]] std::uint32_t threads() const { return static_cast<std::uint32_t>(lives_.size()); }
  const Step& operator[](StepNumber step) const { return steps_[step]; }
  [[nodiscard]] std::span<const Touch> touches_of(StepNumber step) const;
  [[nodiscard]] std::span<const InnerChoice> choices() const { return choices_; }

  /// Returns the words of stacks that a thread other than their owner has touched.
  [[nodiscard]] const NumberMap& shared_stack_words() const { return shared_stack_words_; }

  /// Returns whether a wait has ended, or might have, by the passing of time or by a signal.
  [[nodiscard]] bool depends_on_timing() const { return depends_on_timing_; }

  /// Returns whether a heap that reuses blocks at once could give the run other addresses. The
  /// blocks that only serve to start and join threads do not count, or every test with a
  /// std::thread would have to be searched twice.
  [[nodiscard]] bool depends_on_heap_policy() const {
    return ((heap_of_main_.allocated | heap_of_others_.allocated) &
            (heap_of_main_.freed | heap_of_others_.freed)) != 0;
  }

  /// Returns the places that have to be special, and are not.
  [[nodiscard]] std::vector<LocationId> missing_places() const;

 private:
  struct Life {
    StepNumber spawned_at = 0;
    StepNumber latest = 0;
    StepNumber woken_at = 0;
    std::uint64_t queue = 0;  // of its last wait
    std::uint64_t stack_pointer = 0;
  };

  struct Lock {
    std::uint32_t writers = 0;  // The entries of a recursive mutex count one by one.
    std::uint32_t readers = 0;
    StepNumber last_free = 0;
    StepNumber last_free_to_read = 0;
  };

  struct Atomic {
    std::uint32_t last_store = 0;  // in `stores_`
    ThreadMask may_lag = 0;        // the threads that have loaded or stored it
    ThreadMask writers = 0;
    bool has_weak_orders = false;
    bool has_weak_stores = false;
    bool is_out_of_order = false;  // A store has gone behind an earlier one.
  };

  struct Store {
    StepNumber step = 0;
    std::uint32_t previous = 0;
    std::uint32_t atomic = 0;
    LocationId location_id = LocationId::none;
  };

  /// Each of these has a bit for each size of block.
  struct HeapUse {
    std::uint64_t allocated = 0;
    std::uint64_t freed = 0;
  };

  HeapUse& heap_use_of(ThreadIndex thread) {
    return thread == kMainThread ? heap_of_main_ : heap_of_others_;
  }
  void touch(std::uint64_t address, Touch::Mode mode, std::uint32_t size = 1);
  void add_access(const AnalysisEvent& event, const Threads& threads);
  void add_other(const AnalysisEvent& event, const Threads& threads);
  void add_weak_access(const AnalysisEvent& event);
  void add_need_for_company(const AnalysisEvent& event, const Threads& threads);
  void add_lock_use(const AnalysisEvent& event);
  void add_free(const AnalysisEvent& event, const Threads& threads);
  void add_implied(const AnalysisEvent& event);
  [[nodiscard]] bool is_special(LocationId location_id) const;
  Lock& lock_at(std::uint64_t address);
  std::uint32_t atomic_at(std::uint64_t address);

  const Plan& plan_;
  bool is_generated_;
  bool reuses_blocks_;
  std::vector<Step> steps_;
  std::vector<Touch> touches_;
  std::vector<InnerChoice> choices_;
  std::vector<Life> lives_;
  NumberMap lock_numbers_;
  std::vector<Lock> locks_;
  NumberMap atomic_numbers_;
  std::vector<Atomic> atomics_;
  std::vector<Store> stores_;
  NumberMap shared_stack_words_;
  NumberMap freed_blocks_;
  HeapUse heap_of_main_;  // since its last spawn
  HeapUse heap_of_others_;
  std::uint32_t joins_ = 0;
  ThreadMask joined_ = 0;
  ThreadMask ended_before_a_spawn_ = 0;  // and not joined, when the spawner was the only one alive
  std::vector<LocationId> lonely_places_;  // where a thread might have missed a store in company
  StepNumber last_interrupt_ = 0;
  StepNumber last_jump_ = 0;
  bool has_learned_all_ = false;
  bool depends_on_timing_ = false;
};

}  // namespace stressmin::dpor
