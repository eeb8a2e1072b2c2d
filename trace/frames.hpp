#pragma once

// Comparing call stacks by their lines of source, and telling which of their frames matter.

#include <optional>
#include <span>
#include <string_view>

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

/// Returns "push" for "Queue::push", and "operator()" for a lambda.
std::string_view unqualified(std::string_view function);

/// Returns "Queue::push" for a lambda that is written in that function, and any other name as it
/// is.
std::string_view without_lambda(std::string_view function);

/// Catch2 and doctest number the functions of their cases. They all go by this name.
inline constexpr std::string_view kTestCase = "TEST_CASE";

/// Returns the frames without those of the functions that only allocate memory for their callers.
Frames without_allocators(Frames frames);

}  // namespace stressmin
