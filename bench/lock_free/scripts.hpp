// Lock-free structures with one fault each, which -DFIXED repairs. Each has its own main, and marks
// its calls. A thread follows a script with one letter for each call. Arguments replace the scripts
// of the stress test, so that bench/minima.py can go through all small tests.
#pragma once

#include <atomic>
#include <cassert>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <stressmin/stressmin.hpp>

#ifdef FIXED
inline constexpr bool kFixed = true;
#else
inline constexpr bool kFixed = false;
#endif

/// Runs `call(thread, letter)` on one thread for each role. A role lists the letters that it draws.
void run_scripts(int argc, char** argv, const std::vector<std::string>& roles, auto call) {
  constexpr int kCalls = 50;
  std::vector<std::string> scripts(argv + 1, argv + argc);
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  for (std::size_t role = 0; argc == 1 && role < roles.size(); ++role) {
    std::string& script = scripts.emplace_back();
    while (script.size() < kCalls) script += roles[role][random() % roles[role].size()];
  }
  std::vector<std::jthread> threads;
  threads.reserve(scripts.size());
  for (std::size_t thread = 0; thread < scripts.size(); ++thread) {
    threads.emplace_back([&call, thread, script = scripts[thread]] {
      for (const char letter : script) call(thread, letter);
    });
  }
}

inline constexpr std::size_t kMostThreads = 8;
