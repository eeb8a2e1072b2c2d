// The deep bugs. Each is a realistic component under an ordinary stress test of some thousands of
// steps, and fails only if threads are preempted at the right places around a rare event. The bugs
// in aside/ are held out: they measure a search, and must not be used to tune one.
#pragma once

#include <thread>
#include <vector>

#include <stressmin/stressmin.hpp>

/// Defines the tests NAME and NAME_fixed from a function template on whether the bug is fixed.
#define DEEP_BUG(name)                 \
  STRESS_TEST(name) { name<false>(); } \
  STRESS_TEST(name##_fixed) { name<true>(); }

/// Runs `body` on `count` threads, passes each its number, and returns when all are done.
void run_threads(int count, auto body) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int thread = 0; thread < count; ++thread) threads.emplace_back(body, thread);
}
