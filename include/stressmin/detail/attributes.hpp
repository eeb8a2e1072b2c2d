#pragma once

/// Defined by the runtime library.
#define STRESSMIN_API [[gnu::visibility("default")]]

/// Leaves no frame between the user's line and the runtime, even at -O0.
#define STRESSMIN_INLINE [[gnu::always_inline]] inline

/// stressmin's own work in the user's program, which must make no events.
#define STRESSMIN_UNWATCHED __attribute__((no_sanitize("thread")))

namespace stressmin::detail {

/// Keeps the call before it from becoming a jump, which would lose the user's line.
STRESSMIN_INLINE void keep_frame() { __asm__ volatile(""); }

}  // namespace stressmin::detail
