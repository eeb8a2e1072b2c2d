#pragma once

#include <functional>

namespace stressmin::kernel {

/// Has `undo` called when the run is over, so that the next run finds the process as this one did.
/// The last to be given is called first.
void undo_after_run(std::function<void()> undo);

}  // namespace stressmin::kernel
