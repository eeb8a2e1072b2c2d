// Stress tests as people write them: with their own main, no marks, eight threads and a long loop.
// Each takes the calls of a thread as its argument, and is built without its fault by -DFIXED.
#pragma once

#include <cstdlib>
#include <thread>
#include <vector>

#ifdef FIXED
inline constexpr bool kFixed = true;
#else
inline constexpr bool kFixed = false;
#endif

/// Starts `body(0)` to `body(count - 1)`. The threads are joined when the result is destroyed.
[[nodiscard]] std::vector<std::jthread> start_threads(int count, auto body) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int id = 0; id < count; ++id) threads.emplace_back(body, id);
  return threads;
}

void run_threads(int count, auto body) { start_threads(count, body).clear(); }
