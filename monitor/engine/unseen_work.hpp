#pragma once

#include <cstdint>
#include <utility>

namespace stressmin {

/// What a thread has passed that is no step, and yet bears on the order of its atomics. The
/// assembly code in call_checks_x86_64.cpp has these values too.
enum UnseenWorkFlag : std::uint8_t {
  kMayOrder = 1,         // It has called code without hooks.
  kBarrierForModel = 2,  // These two say that it has passed a compiler barrier.
  kBarrierForDetector = 4,
};

struct UnseenWork {
  bool take(UnseenWorkFlag flag) { return (std::exchange(flags, flags & ~flag) & flag) != 0; }

  std::uint8_t flags = 0;
};

[[gnu::tls_model("initial-exec"),
  gnu::visibility("hidden")]] extern thread_local constinit UnseenWork
    unseen_work __asm__("stressmin_unseen_work");

}  // namespace stressmin
