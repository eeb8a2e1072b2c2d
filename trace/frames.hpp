#pragma once

// Comparing call stacks by their lines of source, and telling which of their frames matter.

#include <optional>
#include <set>
#include <span>
#include <string>

#include "trace/run.hpp"

namespace stressmin {

/// Some frames of a stack, innermost first.
using Frames = std::span<const SourceLine>;

/// Code without debug information is compared by its address.
bool same_line(const SourceLine& a, const SourceLine& b);
bool same_lines(Frames a, Frames b);

/// The position of one call in each of two stacks.
struct CommonFrame {
  std::size_t in_first = 0;
  std::size_t in_second = 0;
};

/// Returns the innermost function that both stacks are in, through the same callers. A deep stack
/// lacks its outermost frames, so only those that both have are compared.
std::optional<CommonFrame> common_frame(Frames first, Frames second);

/// Returns "push" for "Queue::push", and "operator()" for a lambda. Traces of formats 1 and 2 name
/// functions in that way.
std::string_view unqualified(std::string_view function);

/// Returns the frames without those of the functions that only allocate memory for their callers.
Frames without_allocators(Frames frames);

/// The functions of the user's that only wrap a primitive, such as `Mutex::Lock`. Their callers say
/// far more. A function counts if its name suggests a primitive, and if all that it has done in the
/// run is one such operation, at one line.
class Wrappers {
 public:
  /// The run must be annotated.
  explicit Wrappers(const Run& run);

  /// Returns the user's frames for a step of this kind, from the first that is no wrapper.
  [[nodiscard]] Frames callers_of(const CallStack& stack, EventKind kind) const;

 private:
  std::set<std::string, std::less<>> functions_;
};

}  // namespace stressmin
