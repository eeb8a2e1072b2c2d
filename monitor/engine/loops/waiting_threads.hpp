#pragma once

#include <cstdint>
#include <vector>

#include "monitor/engine/countdown.hpp"
#include "monitor/engine/memory/heap.hpp"
#include "monitor/engine/thread.hpp"

namespace stressmin {

/// The threads that have been left in a loop that waits. Each is out of the running until a word
/// that it polls has changed. Its loop may be finite after all, or poll what no hook sees, so it
/// also comes back after an absence that doubles each time.
class WaitingThreads {
 public:
  explicit WaitingThreads(const Heap& heap) : heap_(heap) {}

  /// Lists what the running thread's lap reads. Returns false if it is about to find a change
  /// there. The list stays empty if words cannot tell when the loop will end.
  static bool list_polled_words(Thread& thread);

  void reset();
  void add(Thread& thread);
  void remove(Thread& thread);
  [[nodiscard]] bool empty() const { return threads_.empty(); }
  /// Grows whenever a thread stops waiting.
  [[nodiscard]] std::uint64_t openings() const { return openings_; }

  /// Returns whether `review` has to be called once a step has modified this memory.
  [[nodiscard, gnu::always_inline]] static bool may_be_polled(std::uintptr_t address,
                                                              std::size_t size) {
    return size > sizeof address ? countdown.is_any_polled
                                 : countdown.is_polled[Countdown::slot_of(address)];
  }

  /// Ends the waits that are over.
  void review(std::uint64_t step);

 private:
  void poison();

  const Heap& heap_;
  std::vector<Thread*> threads_;
  std::uint64_t openings_ = 0;
};

}  // namespace stressmin
