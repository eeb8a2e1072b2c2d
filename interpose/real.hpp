#pragma once

#include <atomic>

#include "monitor/engine.hpp"

// Every interposer has the same shape: on a thread of the test it becomes an engine operation, and
// anywhere else it passes the call on, so that a program started directly runs as it always did.

/// Defines a function that takes the place of the C library's.
#define STRESSMIN_EXPORT extern "C" __attribute__((visibility("default")))

/// The function of this name that the program would have called without stressmin.
#define REAL(name) reinterpret_cast<decltype(&(name))>(next_definition<hash_text(#name)>(#name))

namespace stressmin {

void* find_next_definition(const char* name);

template <std::uint64_t Key>
void* next_definition(const char* name) {
  static constinit std::atomic<void*> found = nullptr;
  if (found.load(std::memory_order_relaxed) == nullptr) {
    found.store(find_next_definition(name), std::memory_order_relaxed);
  }
  return found.load(std::memory_order_relaxed);
}

/// Turns an error code into the convention of functions that set errno and return -1.
int with_errno(int error);

/// Ends the run with exit status 2, naming what the test did.
[[noreturn]] void unsupported(const std::string& what);

}  // namespace stressmin
