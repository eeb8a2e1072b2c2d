#pragma once

#include "monitor/engine/thread.hpp"

namespace stressmin {

/// The C++ library frees a rethrown exception's wrapper just before it counts the exception down,
/// and other threads may run at that step. So the thread has to be ordered after them again.
void note_free_in_exception_release(const Thread& self);

}  // namespace stressmin
