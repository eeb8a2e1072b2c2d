#pragma once

#include "symbols/loaded_modules.hpp"

// libc and the C++ library have no hooks, so what a call of `strcmp` or `std::map` reads and writes
// is not seen. A search that has met such a call among its threads cannot be a proof.

namespace stressmin {

inline constinit bool has_called_library = false;

/// From now on, each call from code with hooks into a system library sets `has_called_library`,
/// unless the function is known to touch nothing unseen. It leads the calls through the procedure
/// linkage table past one more instruction.
void mark_library_calls(const LoadedModules& modules);

}  // namespace stressmin
