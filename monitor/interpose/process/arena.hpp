#pragma once

#include <cstddef>

// The runtime's own memory in a controlled process. It is kept apart from the test's heap, whose
// addresses must not depend on whether a run is recorded, and from glibc's, which is put back
// between runs. There is only one thread, so it takes no lock.

namespace stressmin::arena {

/// While it is active, all that the runtime allocates comes from here, through libc too.
void set_active(bool active);
bool is_active();

bool owns(const void* address);
void* allocate(std::size_t size, std::size_t alignment = alignof(std::max_align_t));
void release(void* block);
std::size_t size_of(const void* block);

}  // namespace stressmin::arena
