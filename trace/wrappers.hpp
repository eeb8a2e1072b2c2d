#pragma once

#include <set>
#include <string>

#include "trace/frames.hpp"

namespace stressmin {

/// The functions of the user's that only pass an operation on a primitive on, such as
/// `Mutex::Lock`. Their callers say far more.
///
/// A name says nothing, so this goes by what the run shows. A wrapper makes such operations at one
/// line only, and else nothing but plain accesses. It has to be seen to return, unless it waits on
/// a condition under its caller's lock. And its accesses must not be work of its own:
///
/// - After it has taken a lock it may keep notes, as a guard or a checked mutex does, only if the
///   run shows another function releasing that lock. Otherwise it may have forgotten to.
/// - Around a wait, a notify or a semaphore, it may only read what no other thread changes later.
/// - Around a `free`, it may access nothing.
///
/// To hide the faulty function is worse than to show a wrapper, so in doubt a function is none.
class Wrappers {
 public:
  /// The run must be annotated.
  explicit Wrappers(const Run& run);

  /// Returns the user's frames for a step of this kind, from the first that is no wrapper.
  [[nodiscard]] Frames callers_of(const CallStack& stack, EventKind kind) const;

  using Functions = std::set<std::string, std::less<>>;

  [[nodiscard]] const Functions& functions() const { return functions_; }
  /// Returns those that have used a primitive and done more, so that no other run can make them
  /// one.
  [[nodiscard]] const Functions& workers() const { return workers_; }

 private:
  Functions functions_;
  Functions workers_;
};

}  // namespace stressmin
