#pragma once

#include <atomic>

// Each structure here uses only atomics, so that no data race gives its fault away. FIXED makes the
// correct twins.

#ifdef FIXED
inline constexpr bool kIsFixed = true;
#else
inline constexpr bool kIsFixed = false;
#endif

inline constexpr std::memory_order kRelaxed = std::memory_order_relaxed;
inline constexpr std::memory_order kAcquire = std::memory_order_acquire;
inline constexpr std::memory_order kRelease = std::memory_order_release;
inline constexpr std::memory_order kSeqCst = std::memory_order_seq_cst;
