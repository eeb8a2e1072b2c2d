#pragma once

#include <cstdint>

#include "trace/scenario.hpp"

// A generated test is an ordinary Scenario, so the reducer needs to know next to nothing of it. Its
// scripts list the calls, and the first two picks of each choose the method and the object.
//
// The thread in such a call's identity is no thread, but the seed of its arguments. So a call means
// the same in any test, and two calls with one seed get the same key from a wide range.

namespace stressmin::generated {

inline constexpr std::uint32_t kMostThreads = 3;
inline constexpr std::uint32_t kMethodDraw = 0;
inline constexpr std::uint32_t kObjectDraw = 1;

/// This is far above the numbers of any threads that the class itself starts.
inline constexpr std::uint32_t kFirstSpawnNumber = 1U << 30;

constexpr ThreadKey thread_key(std::uint32_t thread) {
  return child_of(ThreadKey::main, kFirstSpawnNumber + thread);
}

/// The key of the prefix's script.
inline constexpr ThreadKey kTeam = thread_key(0);

/// Has one entry for each object, under which the factory draws its picks.
inline const Script* objects_of(const Scenario& scenario) {
  return scenario.script_for(ThreadKey::main, true);
}

/// Returns the calls that the main thread makes when all others have ended.
inline const Script* observers_of(const Scenario& scenario) {
  return scenario.script_for(ThreadKey::main, false);
}

/// What the generator is told of a method.
struct Traits {
  std::uint32_t takes_object : 1 = 0;
  std::uint32_t takes_arguments : 1 = 0;
  std::uint32_t has_result : 1 = 0;
  std::uint32_t is_const : 1 = 0;
  std::uint32_t group : 28 = 0;  // methods with the same one, unless it is 0, keep to one thread
};

/// How two states of the class are told apart.
enum class Comparison : std::uint8_t { none, equality, function };

}  // namespace stressmin::generated
