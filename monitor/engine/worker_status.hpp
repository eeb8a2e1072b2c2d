#pragma once

#include <atomic>
#include <bitset>
#include <cstdint>

#include "replay/outcome/lasting_change.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// Something that a test did which stressmin lets happen but does not control.
enum class Notice : std::uint8_t {
  child_process,         // that is not searched, or that runs beside its parent
  uncontrolled_threads,  // in a child
  unfinished_child,
  outside_io,
  outside_connection,
  no_trap,
  unseen_assembly,
  has_hooks,  // or uses the monitor library, which needs none

  no_io_uring,
  leftovers,                   // of a run that has failed or was cut
  foreign_child_misses_ports,  // It is a program without the runtime.
  exec,
  foreign_allocator,
  out_of_memory,       // the runtime itself, which then ends the process
  awaited_library,     // has been opened, and is watched
  other_library,       // has been opened, and is not
  escape,              // the process ended, but not through the runtime
  lasting_state,       // Some run has made a LastingChange.
  weak_memory_unseen,  // A weak choice was left out, since some code has no hooks.
  skipped,             // The test has said that it does not apply.
  mutant_reached,
};

/// What the engine publishes while it runs, for another process to read.
struct WorkerStatus {
  /// Every hook changes one of these two: a leaf the second, and any other the first.
  std::atomic<std::uint64_t> pulse = 0;
  std::atomic<std::uint32_t> steps_left = 0;
  std::uint32_t most_threads = 0;  // in one run, with the main thread
  std::uint32_t contexts_needed = 0;
  std::uint32_t notices = 0;
  std::bitset<1024> unknown_calls;  // system calls that are neither modelled nor harmless
  long blocking_call = -1;          // the system call in which a thread waits for real
  LastingChange lasting_change = LastingChange::none;  // the first of the run in progress
  bool cannot_rewind = false;                          // No worker can put its memory back.
  Stall stall;
  Totals totals;  // of the run in progress, as they were a thousand steps ago at most
  std::atomic<bool> must_stop = false;  // set by the driver: end the run at once

  [[gnu::always_inline]] void beat() {
    pulse.store(pulse.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  void raise(Notice notice) { notices |= 1U << static_cast<unsigned>(notice); }
  void note(LastingChange change) {
    raise(Notice::lasting_state);
    if (lasting_change == LastingChange::none) lasting_change = change;
  }
  bool take(Notice notice) {
    const bool had = has(notice);
    notices &= ~(1U << static_cast<unsigned>(notice));
    return had;
  }
  [[nodiscard]] bool has(Notice notice) const {
    return (notices >> static_cast<unsigned>(notice) & 1) != 0;
  }
};

}  // namespace stressmin
