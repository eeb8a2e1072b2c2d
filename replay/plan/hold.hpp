#pragma once

#include <cstdint>
#include <optional>

#include "trace/limits.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// Delays a thread: at its Nth arrival at one place, it waits until another thread has passed a
/// second, or until no other can go on. Step numbers move with every earlier change of a run, and
/// places do not.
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
    bool goes_back = false;  // The thread of that one then runs next.
  };

  /// Says when it ends. A free switch is one that the default schedule makes too.
  struct Release {
    LocationId until = LocationId::none;
    std::uint32_t passes = 1;
    bool needs_same_object = false;
    std::uint64_t absence = kUnlimited;  // It ends at the first free switch after so many steps,
    std::uint64_t absence_while_others_block = kUnlimited;  // or so many, if no thread spins there.
    std::uint32_t delay = 0;  // The thread that has passed goes on for so many choices,
    std::uint32_t turn = 0;   // and then the one that was held does for so many.
  };

  Start start;
  Release release;
};

/// These return the place at which a hold meets the steps that have a call stack, if it has frames.
LocationId location_of(const CallStack& stack);
LocationId location_of(const Run& run, StackHash stack_hash);

}  // namespace stressmin
