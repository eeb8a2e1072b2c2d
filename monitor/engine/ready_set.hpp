#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "monitor/engine/thread.hpp"

namespace stressmin {

/// The threads that wait at one address.
struct WaitQueue {
  const void* address = nullptr;
  const WaitCondition* wait_condition = nullptr;  // none if they must be woken one by one
  std::vector<Thread*> threads;
  std::uint32_t open_position = kNone;
  std::uint64_t last_open = 0;  // ReadySet::age() when it was last seen open
  WaitQueue* next = nullptr;
};

/// Knows which of the threads that are not running could run.
///
/// The waiters of a condition are enabled and disabled as one group, so that locking or unlocking a
/// mutex costs the same with 1,000 waiters as with one. A queue exists only while it has waiters.
class ReadySet {
 public:
  void clear();

  void add_free(Thread& thread);
  void add_at_condition(Thread& thread, const WaitCondition& wait_condition);
  void add_asleep(Thread& thread, const void* address);
  void remove(Thread& thread);

  /// This must follow every change to a condition. Returns whether that has waiters.
  bool condition_changed(const WaitCondition& wait_condition) {
    WaitQueue* queue = find(&wait_condition);
    if (queue != nullptr) set_open(*queue, wait_condition.is_open());
    return queue != nullptr;
  }

  [[nodiscard]] WaitQueue* find(const void* address) const {
    WaitQueue* queue = buckets_[bucket_of(address)];
    while (queue != nullptr && queue->address != address) queue = queue->next;
    return queue;
  }

  [[nodiscard]] static bool is_enabled(const Thread& thread) {
    const WaitState& wait = thread.wait;
    return wait.queue != nullptr ? wait.queue->open_position != kNone : wait.position != kNone;
  }

  /// Returns whether the thread has to be woken.
  [[nodiscard]] static bool is_asleep(const Thread& thread) {
    return thread.wait.queue != nullptr && thread.wait.queue->wait_condition == nullptr;
  }

  /// A thread behind a mutex that others keep taking and releasing will get its turn too.
  [[nodiscard]] static bool could_run_since(const Thread& thread, std::uint64_t age) {
    return is_enabled(thread) ||
           (thread.wait.queue != nullptr && thread.wait.queue->last_open > age);
  }

  [[nodiscard]] bool empty() const { return free_.empty() && open_.empty(); }

  /// Each free thread and each open condition is equally likely. Null if there are none.
  [[nodiscard]] Thread* choose(std::uint64_t bits) const;

  /// Returns the one that has not run for longest, or null. One that waits in a loop comes last.
  /// Among very many, it looks at a sample, which `bits` chooses.
  [[nodiscard]] Thread* longest_waiting(std::uint64_t bits) const;

  /// Writes all the enabled threads, and returns the end of them.
  ThreadIndex* list(ThreadIndex* threads) const;

  /// Grows whenever a thread may have become enabled.
  [[nodiscard]] std::uint64_t openings() const { return age_ + additions_; }

  /// Grows whenever a condition with waiters opens or closes.
  [[nodiscard]] std::uint64_t age() const { return age_; }

 private:
  static constexpr int kBucketBits = 9;

  static std::size_t bucket_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) * kGoldenRatio >> (64 - kBucketBits);
  }

  WaitQueue& join(Thread& thread, const void* address);
  void set_open(WaitQueue& queue, bool open);
  void retire(WaitQueue& queue);

  std::vector<Thread*> free_;
  std::vector<WaitQueue*> open_;
  std::array<WaitQueue*, 1 << kBucketBits> buckets_{};
  std::vector<std::unique_ptr<WaitQueue>> queues_;
  std::vector<WaitQueue*> spare_;
  std::uint64_t age_ = 0;
  std::uint64_t additions_ = 0;
};

}  // namespace stressmin
