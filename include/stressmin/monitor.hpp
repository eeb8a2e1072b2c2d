// The monitor library: Monitor, Condition, Shared<T> and Atomic<T>. It needs no compiler
// instrumentation, and reports use the names given here. Outside a controlled run these are
// ordinary thread-safe primitives. docs/harness.md is the reference.
#pragma once

#include <pthread.h>

#include <chrono>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include <stressmin/detail/attributes.hpp>

namespace stressmin {

/// A re-entrant lock with signal-and-continue conditions, as in Java. It also works with
/// std::lock_guard and std::unique_lock.
class STRESSMIN_API Monitor {
 public:
  /// Holds a monitor until the end of its scope.
  class [[nodiscard]] Guard {
   public:
    STRESSMIN_INLINE explicit Guard(Monitor& monitor) : monitor_(monitor) {
      monitor.lock();
      detail::keep_frame();
    }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    STRESSMIN_INLINE ~Guard() {
      monitor_.unlock();
      detail::keep_frame();
    }

   private:
    Monitor& monitor_;
  };

  Monitor() : Monitor(std::string_view()) {}
  explicit Monitor(std::string_view name) : Monitor(name.data(), name.size()) {}
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor() = default;

  /// `const auto guard = monitor.enter();`
  STRESSMIN_INLINE Guard enter() { return Guard(*this); }

  void lock();
  bool try_lock();
  void unlock();

 private:
  // No type of the C++ library reaches the runtime, which may be built on another.
  Monitor(const char* name, std::size_t length);

  friend class Condition;

  pthread_mutex_t mutex_;
};

/// A condition of one monitor. A thread must be inside the monitor to wait.
class STRESSMIN_API Condition {
 public:
  explicit Condition(Monitor& monitor, std::string_view name = {})
      : Condition(monitor, name.data(), name.size()) {}
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;
  ~Condition() = default;

  /// Leaves the monitor, however often it was entered, until notified.
  void wait();

  /// Returns false if the time ran out.
  [[gnu::always_inline]] bool wait_for(std::chrono::nanoseconds timeout) {
    return wait_for_nanoseconds(timeout.count());
  }

  template <class Predicate>
  STRESSMIN_INLINE void wait(Predicate ready) {
    while (!ready()) wait();
  }

  void notify();
  void notify_all();

 private:
  Condition(Monitor& monitor, const char* name, std::size_t length);
  bool wait_for_nanoseconds(long long nanoseconds);

  pthread_cond_t condition_;
  Monitor& monitor_;
};

namespace detail {

enum class Access : unsigned char { read, write, load, store, update };

/// Makes the rest of its scope one indivisible event on a variable.
class STRESSMIN_API AccessScope {
 public:
  AccessScope(Access access, const void* value, std::size_t size, bool& busy);
  AccessScope(const AccessScope&) = delete;
  AccessScope& operator=(const AccessScope&) = delete;
  ~AccessScope();

  void mark_failed() { failed_ = true; }

 private:
  bool& busy_;
  std::size_t size_;
  bool failed_ = false;
};

STRESSMIN_API void name_object(const void* address, std::size_t size, const char* name,
                               std::size_t length);

template <class T>
class Variable {
 public:
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;

 protected:
  Variable(std::string_view name, T value) : value_(std::move(value)) {
    name_object(&value_, sizeof(T), name.data(), name.size());
  }
  ~Variable() = default;

  STRESSMIN_INLINE AccessScope open(Access access) const {
    // Only a scalar's bytes say anything to the reader of a report.
    return {access, &value_, std::is_scalar_v<T> ? sizeof(T) : 0, busy_};
  }

  STRESSMIN_INLINE T get(Access access) const {
    const AccessScope scope = open(access);
    return value_;
  }

  STRESSMIN_INLINE void set(Access access, T&& value) {
    const AccessScope scope = open(access);
    value_ = std::move(value);
  }

  T value_;

 private:
  mutable bool busy_ = false;
};

}  // namespace detail

/// A plain shared variable. Each read and each write is one event, so `x += 1` is two.
template <class T>
class Shared : detail::Variable<T> {
 public:
  Shared() : Shared(T()) {}
  explicit Shared(T value) : Shared({}, std::move(value)) {}
  Shared(std::string_view name, T value) : detail::Variable<T>(name, std::move(value)) {}

  [[nodiscard]] STRESSMIN_INLINE T read() const { return this->get(detail::Access::read); }
  STRESSMIN_INLINE void write(T value) { this->set(detail::Access::write, std::move(value)); }

  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for a T
  STRESSMIN_INLINE operator T() const { return read(); }

  STRESSMIN_INLINE Shared& operator=(T value) {
    write(std::move(value));
    return *this;
  }
  STRESSMIN_INLINE Shared& operator+=(const T& amount) { return *this = T(read() + amount); }
  STRESSMIN_INLINE Shared& operator-=(const T& amount) { return *this = T(read() - amount); }
  STRESSMIN_INLINE Shared& operator++() { return *this += 1; }
  STRESSMIN_INLINE Shared& operator--() { return *this -= 1; }
};

/// An atomic variable. Each operation is one event.
template <class T>
class Atomic : detail::Variable<T> {
 public:
  Atomic() : Atomic(T()) {}
  explicit Atomic(T value) : Atomic({}, std::move(value)) {}
  Atomic(std::string_view name, T value) : detail::Variable<T>(name, std::move(value)) {}

  [[nodiscard]] STRESSMIN_INLINE T load() const { return this->get(detail::Access::load); }
  STRESSMIN_INLINE void store(T value) { this->set(detail::Access::store, std::move(value)); }

  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for a T
  STRESSMIN_INLINE operator T() const { return load(); }

  STRESSMIN_INLINE T exchange(T value) {
    const detail::AccessScope scope = this->open(detail::Access::update);
    return std::exchange(this->value_, std::move(value));
  }

  /// Stores `desired` if the value equals `expected`; otherwise puts the value in `expected`.
  STRESSMIN_INLINE bool compare_exchange(T& expected, T desired) {
    detail::AccessScope scope = this->open(detail::Access::update);
    if (this->value_ == expected) {
      this->value_ = std::move(desired);
      return true;
    }
    scope.mark_failed();
    expected = this->value_;
    return false;
  }

  STRESSMIN_INLINE T fetch_add(const T& amount) {
    const detail::AccessScope scope = this->open(detail::Access::update);
    return std::exchange(this->value_, T(this->value_ + amount));
  }

  STRESSMIN_INLINE T fetch_sub(const T& amount) {
    const detail::AccessScope scope = this->open(detail::Access::update);
    return std::exchange(this->value_, T(this->value_ - amount));
  }
};

}  // namespace stressmin
