// The hard bugs. Each family is a function of its size and of whether it is fixed.
#pragma once

#include <thread>
#include <vector>

#include <stressmin/stressmin.hpp>

#ifndef FIXED
#define FIXED 0
#endif

/// The tests FAMILY_SIZE and FAMILY_SIZE_fixed. With -DFIXED=1 both are fixed, so that a trace of
/// the first can be replayed on its twin. A comment after each says how many preemptions it needs.
#define HARD_BUG(family, size)                               \
  STRESS_TEST(family##_##size) { family<FIXED != 0>(size); } \
  STRESS_TEST(family##_##size##_fixed) { family<true>(size); }

/// Runs `many` on `count` threads, and `one` on a further thread that starts last.
void run_many_and_one(int count, auto many, auto one) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count) + 1);
  for (int i = 0; i < count; ++i) threads.emplace_back(many);
  threads.emplace_back(one);
}
