#pragma once

#include <array>
#include <cstddef>

namespace stressmin {

/// How much a report shows beside the steps of its cause.
struct Room {
  std::size_t output_lines = 20;
  std::size_t groups_of_waiters = 4;
  std::size_t origins = 6;
  std::size_t frames = 8;
  std::size_t rows_of_context = 8;  // among the marked ones, if that is all of them
  std::size_t calls_in_a_row = 4;   // that begin at once; those in the middle are only counted
};

/// A report with a cause takes the first of these with which it has at most so many lines.
inline constexpr std::size_t kLinesOfAReport = 50;
inline constexpr auto kRooms = std::to_array<Room>(
    {{}, {6, 4, 6, 8, 8, 4}, {3, 2, 3, 4, 8, 4}, {3, 1, 2, 3, 0, 3}, {2, 0, 0, 0, 0, 3}});

}  // namespace stressmin
