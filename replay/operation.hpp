#pragma once

#include <cstdint>

#include "trace/event.hpp"

namespace stressmin {

/// What may keep a thread from taking its step.
enum Awaits : std::uint8_t {
  kAwaitsObject = 1,    // Its lock or semaphore has to be free, or the thread that it joins over.
  kAwaitsWake = 2,      // Another thread has to wake it.
  kAwaitsDeadline = 4,  // The wait also ends at a deadline.
};

/// What a thread is about to do at a scheduling point. Once it has done it, a recorded run keeps it
/// as an Event, and the analyses get it as an AnalysisEvent.
struct Operation {
  /// A place may be named by its call stack, whatever the kind of the operation.
  [[nodiscard]] bool is_at(LocationId place) const {
    return page_offset_of(place) == instruction &&
           (place == location_id || place == location_of(stack_hash, instruction));
  }

  std::uint64_t address = 0;
  std::uint32_t size = 0;  // the bytes that it reads, writes or frees
  CallTag call = CallTag::outside;
  StackHash stack_hash =
      StackHash::any;  // known in recorded runs, and to whoever wants call stacks
  LocationId location_id =
      LocationId::none;  // known to the analyses, and to a scheduler that wants it
  EventKind kind = EventKind::start;
  /// A plain access in machine code may be an atomic one. Then a load acquires and a store
  /// releases, and an update without a lock is a read that consumes and a write that does both.
  MemoryOrder order = MemoryOrder::seq_cst;
  std::uint8_t lag = 0;      // known once it is done
  bool is_modelled = false;  // It is an atomic operation that the memory model has seen.
  std::uint8_t awaits = 0;   // Awaits bits
  PageOffset instruction = 0;
};

/// How a step that has been taken counts.
enum class Visibility : std::uint8_t {
  step,     // It is an event, and had a scheduling point.
  alone,    // It is no event, because its thread is the only one alive.
  quiet,    // It is the test's own bookkeeping, which no detector may report.
  implied,  // It is a side of another operation, such as the unlock in a condition wait.
};

}  // namespace stressmin
