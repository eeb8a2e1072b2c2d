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

inline constexpr int kThreads = 8;

inline long calls_of(int argc, char** argv) {
  return argc > 1 ? std::strtol(argv[1], nullptr, 10) : 10'000;
}

/// Starts `body(0)` to `body(kThreads - 1)`. The threads are joined when the result is destroyed.
[[nodiscard]] std::vector<std::jthread> start_threads(auto body) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int id = 0; id < kThreads; ++id) threads.emplace_back(body, id);
  return threads;
}

void run_threads(auto body) { start_threads(body).clear(); }
