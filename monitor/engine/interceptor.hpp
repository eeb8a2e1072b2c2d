#pragma once

#include <cstdint>
#include <optional>

#include "monitor/engine/thread.hpp"
#include "trace/mutant.hpp"

namespace stressmin {

/// One kind of lock, as far as a mutant has to know it.
struct LockType {
  Operators operators;
  /// Returns how many times the thread holds the lock.
  std::uint32_t (*entries)(const Thread& self, void* lock);
  /// Lets the lock go, and takes it again.
  void (*retake)(Thread& self, void* lock, Caller caller);
};

/// Sees each operation of synchronization before it is made, and may have it changed. A mutant has
/// a Mutator for that, and the survey that finds the mutants only takes notes.
class Interceptor {
 public:
  /// Returns the operator that applies here, of those that the operation allows.
  virtual std::optional<Operator> meet(Thread& self, Operators allowed, Caller caller) = 0;
  /// Does the same for any attempt to take a lock.
  virtual std::optional<Operator> meet_lock(Thread& self, void* lock, const LockType& type,
                                            Caller caller) = 0;
  /// Returns whether the lock that this would release has been dropped.
  virtual bool meet_unlock(Thread& self, void* lock) = 0;
  /// Returns whether the mutex of this wait has been dropped. The thread then has to take it.
  virtual bool meet_wait(Thread& self, void* mutex) = 0;
  /// Sees the plain accesses of a thread for which it has called `Scopes::intercept_accesses`.
  virtual void meet_access(Thread& /*self*/, Caller /*caller*/) {}

 protected:
  ~Interceptor() = default;
};

/// This is set before the first run, if at all.
inline constinit Interceptor* interceptor = nullptr;

// These cost a program that has none a single test.

[[gnu::always_inline]] inline std::optional<Operator> mutation_at(Thread& self, Operators allowed,
                                                                  Caller caller) {
  if (interceptor == nullptr) [[likely]] {
    return std::nullopt;
  }
  return interceptor->meet(self, allowed, caller);
}

[[gnu::always_inline]] inline std::optional<Operator> mutation_of_lock(Thread& self, void* lock,
                                                                       const LockType& type,
                                                                       Caller caller) {
  if (interceptor == nullptr) [[likely]] {
    return std::nullopt;
  }
  return interceptor->meet_lock(self, lock, type, caller);
}

[[gnu::always_inline]] inline bool is_unlock_dropped(Thread& self, void* lock) {
  return interceptor != nullptr && interceptor->meet_unlock(self, lock);
}

inline constexpr auto kOperatorsOfANotify = Operators::of(Operator::drop_notify);
inline constexpr auto kOperatorsOfABroadcast =
    Operators::of(Operator::drop_notify, Operator::notify_one);

}  // namespace stressmin
