#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "replay/choice.hpp"
#include "trace/limits.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// Delays a thread: at its Nth arrival at one place, it waits until another thread has passed a
/// second, or until no other can go on. Step numbers move with every earlier change of a run, and
/// places do not. If the others only sleep, it outlasts that as far as Scenario::stall allows.
struct Hold {
  /// Says when the hold begins.
  struct Start {
    std::optional<ThreadKey> thread;   // any, if there is none
    LocationId at = LocationId::none;  // any step, if there is none
    std::uint32_t arrivals_to_skip = 0;
    std::uint32_t times = 1;     // that it begins in a run,
    std::uint32_t period = 1;    // with so many arrivals from one time to the next
    bool takes_several = false;  // threads at once
    bool follows =
        false;  // Its arrivals count from the start of the hold before it, which it ends.
    bool goes_back = false;       // The thread of that one then runs next.
    std::uint32_t from_step = 0;  // No arrival before this step counts.
  };

  /// Says when it ends. A free switch is one that the default schedule makes too.
  struct Release {
    LocationId until = LocationId::none;
    std::uint32_t passes = 1;
    bool needs_same_object = false;
    std::uint64_t absence = kUnlimited;  // It ends at the first free switch after so many steps,
    std::uint64_t absence_while_others_block = kUnlimited;  // or so many, if no thread spins there.
    std::uint32_t delay = 0;        // The thread that has passed goes on for so many choices,
    std::uint32_t turn = 0;         // and then the one that was held does for so many.
    std::uint32_t second_turn = 0;  // After that, the first goes on again for so many.
    bool is_undisturbed = false;    // No hold begins in those turns.
    bool ends_at_conflict =
        false;              // Any step that conflicts with the one that is put off is a pass.
    std::uint8_t rank = 0;  // If no thread can go on, the oldest hold of the lowest rank ends.
  };

  Start start;
  Release release;
};

/// Draws another option than the default at so many choices of one kind, from a step on.
struct Redraw {
  OpenChoice::Kind kind = OpenChoice::Kind::pick;
  std::uint32_t from_step = 0;
  std::uint32_t times = 1;
  std::uint32_t seed = 0;
};

/// One way in which a run is made to differ from what its sampler would do.
using Deviation = std::variant<Hold, Redraw>;

/// These return the place at which a hold meets the steps that have a call stack, if it has frames.
LocationId location_of(const CallStack& stack);
LocationId location_of(const Run& run, StackHash stack_hash);

/// The location of a plain access is this, plus how far it lies from the module's first page.
constexpr std::uint32_t first_location_in_module(std::uint32_t index) {
  return index == 0 ? 0 : static_cast<std::uint32_t>(scramble(index)) * kPageOffsets;
}

/// Returns what strategies know the event by, or none if it has no call stack.
LocationId location_of(const Run& run, const Event& event);

}  // namespace stressmin
