#pragma once

#include <cstdint>
#include <vector>

#include "monitor/engine/memory/address_space.hpp"
#include "replay/outcome/gaps.hpp"
#include "trace/symbols/loaded_modules.hpp"

// What is known of the code that has no hooks: libc, the C++ library and the runtime itself.

namespace stressmin {

/// What a call of a function does that no step shows.
struct HiddenEffect {
  GapSet gaps = 0;         // if it reads or writes memory
  bool may_order = false;  // It may pass data between threads, as the lock of a stream does.
};

struct KnownCode {
  AddressRange addresses;
  HiddenEffect effect;
};

/// Returns the entries of the functions that the program imports by name.
std::vector<KnownCode> known_functions(const LoadedModules& modules);

/// Returns what holds for all other functions of each module without hooks.
std::vector<KnownCode> known_modules(const LoadedModules& modules);

}  // namespace stressmin
