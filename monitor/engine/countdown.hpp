#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "monitor/engine/memory/address_space.hpp"
#include "replay/plan/hints.hpp"
#include "trace/event_kind.hpp"

namespace stressmin {

/// What lets the hooks of the running thread take their steps as *leaves*, without the engine.
///
/// All that is rare comes due in one of three ways: the countdown runs out, the place is armed, or
/// the address is poisoned. The engine later books the steps that were taken. A leaf does just what
/// the engine would have done, so the countdown may be ended at any moment without changing the
/// run.
struct Countdown {
  /// The words that waiting threads poll are told apart only by their offsets in a page.
  [[gnu::always_inline]] static std::size_t slot_of(std::uintptr_t address) {
    return address % kPageSize / sizeof address;
  }

  void arm(PageOffset instruction) { is_any_armed = is_armed[instruction % kPageOffsets] = true; }
  void disarm_all() {
    if (std::exchange(is_any_armed, false)) is_armed = {};
  }
  void expire() { given_steps -= std::exchange(steps, 0); }

  /// The least of all that can come due: a review, a deadline, a hold and a look for a loop.
  std::uint32_t steps = 0;
  std::uint32_t given_steps = 0;
  /// A probe that meets this part of the thread's own stack is no step. Assembly code reads it.
  AddressRange unvisited_stack;

  std::uint32_t choices =
      0;  // The scheduler has granted so many of the steps that are not filtered.
  std::uint32_t given_choices = 0;
  const std::uint64_t* local_places = nullptr;  // the words of a LocalAccessFilter
  std::uint64_t skipped_kinds = 0;

  bool are_events = false;
  bool is_quiet = false;
  bool takes_locks = false;
  int weakest_order = 0;  // An atomic with a weaker one is no leaf.

  std::uintptr_t stack_limit = 0;
  std::uintptr_t own_stack = 0;
  AddressRange visited_stack;  // of another thread, as far as it is known to be live and shared

  std::array<bool, kPageOffsets> is_armed{};
  std::array<bool, kPageSize / sizeof(std::uintptr_t)> is_polled{};
  bool is_any_armed = false;
  bool is_any_polled = false;
};

[[gnu::used]] inline constinit Countdown countdown __asm__("stressmin_countdown");

constexpr bool can_be_leaf(EventKind kind) {
  return accesses_memory(kind) || kind == EventKind::fence || kind == EventKind::lock ||
         kind == EventKind::unlock || kind == EventKind::call_begin || kind == EventKind::call_end;
}

}  // namespace stressmin
