#pragma once

#include <cstdint>

#include "monitor/engine/context/thread_context_pool.hpp"

namespace stressmin {

/// A stack with registers, a thread pointer and floating-point flags of its own. Fibers hand off to
/// each other directly. One that is not resumed again is simply forgotten: all that it owns lies on
/// its stack.
class Fiber {
 public:
  Fiber() = default;

  /// Makes a fiber that will call `entry(argument)`, which must not return.
  Fiber(Stack stack, std::uintptr_t thread_pointer, void (*entry)(void*), void* argument);

  /// Returns the fiber of the system thread itself. Call it on that thread before any other fiber
  /// is made.
  static Fiber home();

  /// Leaves the running fiber for this one. Returns when that is resumed in turn.
  void resume() const;

 private:
  void** context_ = nullptr;  // where its registers are found while it does not run
};

/// Puts the operating system thread's own thread-locals in place, for as long as it lives.
class HomeStorage {
 public:
  HomeStorage();
  HomeStorage(const HomeStorage&) = delete;
  HomeStorage& operator=(const HomeStorage&) = delete;
  ~HomeStorage();

 private:
  std::uintptr_t previous_;
};

}  // namespace stressmin
