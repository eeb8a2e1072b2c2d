#pragma once

#include <cstdint>
#include <optional>

namespace stressmin {

/// Something that the runtime has found wrong. explain/report/failure_text.cpp has the words for
/// each.
enum class Fault : std::uint8_t {
  none,
  // The test has misused a primitive.
  use_of_destroyed_mutex,
  use_of_destroyed_condition,
  foreign_mutex_unlock,
  wait_without_mutex,
  destroy_busy_mutex,
  destroy_own_mutex,
  init_busy_mutex,
  destroy_busy_condition,
  init_busy_condition,
  foreign_spin_unlock,
  foreign_rwlock_unlock,
  init_busy_rwlock,
  destroy_busy_rwlock,
  init_busy_semaphore,
  destroy_busy_semaphore,
  destroy_busy_barrier,
  double_join,
  exit_outside_monitor,
  wait_outside_monitor,
  // The test has misused memory.
  use_after_free,
  use_after_return,
  heap_overflow,
  double_free,
  invalid_free,
  heap_corruption,
  stack_overflow,
  // stressmin cannot go on with the run.
  too_many_threads_started,
  too_many_threads_alive,
  stack_too_large,
  no_room_for_thread,
  too_long_for_exhaustive_search,
  mutex_shared_with_child,
  broken_invariant,
};

struct Diagnosis {
  Fault fault = Fault::none;
  std::optional<std::uint64_t> bytes;  // the size of the block or the stack that it concerns
};

}  // namespace stressmin
