#pragma once

#include <vector>

#include "trace/run.hpp"

namespace stressmin {

/// Returns whether the event only takes or releases a lock. Its order matters through what the lock
/// guards.
constexpr bool is_lock_traffic(EventKind kind) {
  return kind == EventKind::lock || kind == EventKind::lock_shared || kind == EventKind::unlock ||
         kind == EventKind::reenter;
}

/// Brings the events at which a thread has taken its locks up to date with its step `event`.
/// Returns whether that has changed them.
bool follow_locks(const Run& run, std::uint32_t event, std::vector<std::uint32_t>& held);

/// Returns the events at which the thread took the locks that it holds just before `event`, the
/// oldest first. In a long run these are only the locks that were taken since the last gap.
std::vector<std::uint32_t> locks_held(const Run& run, ThreadIndex thread, std::size_t event);

}  // namespace stressmin
