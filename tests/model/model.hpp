#pragma once

// A concurrent test as plain data, for unit tests of the search and the reducer.

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "replay/operation.hpp"

namespace stressmin::model {

/// These are addresses, each of one word.
enum Object : std::uint8_t { kX = 8, kY = 16, kMutex = 24, kOtherMutex = 32 };

/// A read puts the object's value into its thread's one register. A write stores the register plus
/// `operand`, an update adds `operand`, and a store stores it. Under weak memory, a relaxed load
/// may read the value before the newest.
struct Instruction {
  EventKind kind = EventKind::read;
  std::uint64_t object = 0;
  std::uint32_t line = 0;  // It also serves as the stack hash and the location.
  std::uint64_t operand = 1;
  MemoryOrder order = MemoryOrder::seq_cst;
  std::uint32_t pick_bound = 0;  // Unless this is 0, it draws its call's one pick.
};

using Body = std::vector<Instruction>;

/// What the final check can see.
struct FinalState {
  std::map<std::uint64_t, std::uint64_t> memory;
  std::uint64_t calls = 0;  // that were made
  std::uint64_t picks = 0;  // their sum
};

/// The main thread starts the threads as `stress` does, joins them, and makes the check.
struct Test {
  std::vector<std::vector<Body>> threads;  // each with its calls
  std::function<bool(FinalState&)> check = [](FinalState& /*state*/) { return true; };
};

inline const Body kRacyIncrement = {{EventKind::read, kX, 11}, {EventKind::write, kX, 12}};
inline const Body kLockedIncrement = {{EventKind::lock, kMutex, 20},
                                      {EventKind::read, kX, 21},
                                      {EventKind::write, kX, 22},
                                      {EventKind::unlock, kMutex, 23}};

/// Returns a test in which every call has this body, and must add one to kX.
inline Test counter(std::size_t threads, std::size_t calls, const Body& body) {
  return {{threads, std::vector(calls, body)},
          [](FinalState& state) { return state.memory[kX] == state.calls; }};
}

}  // namespace stressmin::model
