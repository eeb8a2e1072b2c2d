#pragma once

#include "trace/symbols/loaded_modules.hpp"

namespace stressmin {

using ExitHandler = void (*)();

/// The loader's exit handler calls the functions marked `destructor`, and takes longer than a small
/// test. This returns one that does the same, or the loader's if the program has libraries of its
/// own.
ExitHandler quicker_exit_handler(const LoadedModules& modules, ExitHandler of_the_loader);

}  // namespace stressmin
