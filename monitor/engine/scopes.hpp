#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "monitor/engine/countdown.hpp"

namespace stressmin {

/// A stretch of a thread's work that some part of stressmin must not look at.
enum class Scope : std::uint8_t {
  indivisible,  // The monitor library copies a value, which is all one event.
  quiet,        // The thread is in a STRESS_QUIET block.
  unchecked,    // The program has asked that races be ignored.
  primitive,    // The thread is in a lock or another primitive that the user has declared.
};

/// The parts of stressmin from which a step can be hidden.
enum Onlooker : std::uint8_t {
  kEngine = 1,     // The step is no operation at all.
  kScheduler = 2,  // It has no scheduling point and is no event, unless it has to wait.
  kDetectors = 4,  // It still orders other steps, but is never reported.
  kReport = 8,     // It is an event, but has no row in the timeline.
};

/// This table says whom each Scope hides a step from. The fifth way of hiding a step needs no
/// scope: while a thread is the only one alive, its memory accesses are hidden from the scheduler.
/// A step that has got past the scheduler in a quiet scope is hidden from the detectors too.
/// Thread::visibility records both of these for the step in progress.
inline constexpr auto kHiddenFrom = std::to_array<unsigned>({
    kEngine,               // indivisible
    kScheduler,            // quiet
    kDetectors,            // unchecked
    kDetectors | kReport,  // primitive
});

/// The scopes that one thread is in. Each of them can nest.
class Scopes {
 public:
  void enter(Scope scope) { set_depth(scope, depth_of(scope) + 1); }
  /// To leave a scope that the thread is not in does nothing.
  void leave(Scope scope) { set_depth(scope, is_in(scope) ? depth_of(scope) - 1 : 0); }
  void leave_all(Scope scope) { set_depth(scope, 0); }

  [[nodiscard]] bool is_in(Scope scope) const { return depth_of(scope) != 0; }
  [[nodiscard, gnu::always_inline]] bool hide_from(Onlooker onlooker) const {
    return (hidden_from_ & onlooker) != 0;
  }

  /// Says whether the Interceptor is to see the thread's plain accesses too.
  void intercept_accesses(bool is_on) {
    hidden_from_ = (hidden_from_ & ~kIntercepted) | (is_on ? kIntercepted : 0);
    countdown.expire();
  }
  [[nodiscard]] bool intercepts_accesses() const { return (hidden_from_ & kIntercepted) != 0; }
  /// Returns whether a plain access must not be a leaf.
  [[nodiscard, gnu::always_inline]] bool forbid_leaves() const {
    return (hidden_from_ & (kEngine | kIntercepted)) != 0;
  }

  /// Returns whether the thread has entered or left a scope since the last call.
  bool take_change() { return std::exchange(has_changed_, false); }

 private:
  /// This shares a word with the onlookers, so that one test serves both.
  static constexpr unsigned kIntercepted = 2 * kReport;

  [[nodiscard]] std::uint32_t depth_of(Scope scope) const {
    return depths_[static_cast<std::size_t>(scope)];
  }

  void set_depth(Scope scope, std::uint32_t depth) {
    depths_[static_cast<std::size_t>(scope)] = depth;
    hidden_from_ &= kIntercepted;
    has_changed_ = true;
    if (scope <= Scope::quiet) countdown.expire();
    for (std::size_t row = 0; row < depths_.size(); ++row)
      hidden_from_ |= depths_[row] != 0 ? kHiddenFrom[row] : 0;
  }

  unsigned hidden_from_ = 0;
  bool has_changed_ = false;
  std::array<std::uint32_t, kHiddenFrom.size()> depths_{};
};

}  // namespace stressmin
