#pragma once

#include <pthread.h>

#include <memory>
#include <span>
#include <vector>

#include "monitor/engine/thread.hpp"
#include "monitor/engine/worker_status.hpp"
#include "trace/diagnosis.hpp"

namespace stressmin {

/// The threads of a run, and the contexts (a stack and thread-locals) that they occupy. It keeps
/// its memory from run to run.
class ThreadTable {
 public:
  /// The result of asking for a context.
  struct ContextGrant {
    std::uint32_t context = kNone;
    bool was_used = false;      // by another thread of this run
    Fault fault = Fault::none;  // why there is none
  };

  ThreadTable(ThreadContextPool& contexts, WorkerStatus& status)
      : contexts_(contexts), status_(status) {}

  void clear();

  Thread& operator[](ThreadIndex index) const { return *by_index_[index]; }
  [[nodiscard]] std::uint32_t count() const { return static_cast<std::uint32_t>(by_index_.size()); }
  [[nodiscard]] std::span<Thread* const> live() const { return live_; }
  [[nodiscard]] bool is_alone() const { return live_.size() == 1; }

  /// Returns the thread that a handle stands for, until that is joined or has finished detached.
  [[nodiscard]] Thread* find(pthread_t handle) const {
    return occupant_of(contexts_.context_of(handle));
  }
  /// Returns whether this stands for a thread that the reducer has removed. It has always finished.
  [[nodiscard]] bool is_removed(const Thread& thread) const { return &thread == &absent_; }
  /// Returns the thread whose stack holds the address, or null.
  [[nodiscard]] Thread* owner_of_stack(std::uintptr_t address) const;
  /// Returns whether the address lies in another thread's stack, below all the frames that it has
  /// at present.
  [[nodiscard, gnu::always_inline]] bool is_below_stack_pointer(std::uintptr_t address,
                                                                const Thread& running) const {
    const std::uint32_t context = ThreadContextPool::context_with_stack_at(address);
    if (context >= occupants_.size() || context == running.context) return false;
    const Thread* owner = occupants_[context];
    if (owner == &absent_ && has_forked_) return false;
    return owner == nullptr || owner->finished() ||
           (owner->stack.contains(owner->caller.slot()) && address < owner->caller.slot());
  }

  /// The running thread has been chosen to access this address. Returns the context whose stack it
  /// visits, or kNone.
  [[gnu::always_inline]] std::uint32_t note_access(std::uintptr_t address, const Thread& running) {
    const std::uint32_t context = ThreadContextPool::context_with_stack_at(address);
    if (context >= occupants_.size() || context == running.context ||
        occupants_[context] == nullptr)
      return kNone;
    occupants_[context]->note_visit(address);
    return context;
  }

  /// Returns the part of a context's stack that has live frames and has had visits before.
  [[nodiscard]] AddressRange visited_stack(std::uint32_t context) const {
    const Thread* owner = occupant_of(context);
    if (owner == nullptr || owner->finished()) return {};
    const std::uintptr_t low = std::max(owner->visited.low, owner->caller.slot());
    return {low, std::max(owner->visited.high, low)};
  }

  /// Returns the thread whose stack or thread-locals hold the address, or null.
  [[nodiscard]] Thread* owner_of(std::uintptr_t address) const;

  ContextGrant take_context();
  /// Adds a live thread in a context that has been taken. The caller gives it its stack and its
  /// work.
  Thread& add(std::uint32_t context);
  /// A removed thread occupies a context too, so that the others keep their addresses.
  void add_removed(std::uint32_t context) { occupants_[context] = &absent_; }
  void note_finished(const Thread& thread);
  /// Frees the context of a thread that has been joined, or has finished detached.
  void release(std::uint32_t context);

  /// Drops the other threads, as `fork` does. Their contexts stay taken, since their memory lives
  /// on.
  void keep_only(Thread& thread);

  /// Returns whether the tables agree with each other.
  [[nodiscard]] bool is_consistent() const;

 private:
  [[nodiscard]] Thread* occupant_of(std::uint32_t context) const {
    return context < occupants_.size() ? occupants_[context] : nullptr;
  }
  Thread& take_storage();

  ThreadContextPool& contexts_;
  WorkerStatus& status_;
  std::vector<std::unique_ptr<Thread>> storage_;
  std::size_t stored_ = 0;         // how many of those this run has used
  std::vector<Thread*> retired_;   // finished, and joined or detached
  std::vector<Thread*> by_index_;  // A retired thread whose memory is reused becomes `absent_`.
  std::vector<Thread*> live_;
  std::vector<Thread*> occupants_;  // by context
  std::vector<std::uint32_t> free_contexts_;
  Thread absent_;
  bool has_forked_ = false;
};

}  // namespace stressmin
