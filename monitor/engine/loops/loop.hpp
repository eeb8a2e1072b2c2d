#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "monitor/engine/loops/look.hpp"
#include "trace/pacing.hpp"

// A thread that runs on and on may be working, or waiting for another. Now and then the engine
// takes a *look* at its steps. A step is *news* unless the look has seen it before, with the same
// value in memory. One time round a loop is a *lap*. docs/runs.md says what follows from a lap with
// no news.

namespace stressmin {

/// What the steps since the last news have done.
struct Lap {
  std::uint64_t began = 0;  // at this step of the look
  std::uint32_t polls = 0;  // the steps that are no temporaries
  std::uint32_t distinct = 0;
  std::uint32_t locks = UINT32_MAX;  // the fewest that were held
  bool changes_memory = false;
  std::uint64_t yield_places = 0;  // a bit for each
  bool yields = false;             // or sleeps
  bool sleeps = false;
  bool unlocks = false;
  bool tries_locks = false;
  bool calls_engine = false;  // Some step could not be a leaf.
};

/// The proof that a thread runs in a *circle*: it comes back to one step with the same registers
/// and stack, and with all memory as it was.
struct Proof {
  bool is_in_progress = false;
  bool is_thorough = false;       // It does not trust an earlier proof of the same loop.
  std::uint32_t visits = 0;       // to the anchor
  std::uint32_t comparisons = 0;  // of memory
  LoopPoint anchor;
  std::uint64_t shape = 0;  // a hash of the loop's instructions and its call stack
  std::uint64_t state = 0;
  std::uint64_t state_seen_at = 0;
  std::uint64_t memory = 0;
  std::uint64_t next_try = 0;  // after so many steps without news

  std::uint64_t period = 0;  // in steps, or 0 if there is no circle
  std::uint64_t epoch = 0;   // in which this very circle was proven
};

/// The outermost step of a loop that reads the same value in every lap, outside any lock. To leave
/// the thread there splits none of its operations, even if the loop does work.
struct Head {
  enum class Phase : std::uint8_t {
    sought,
    found,
    left,      // The thread was left there, and has not run since.
    on_trial,  // What it reads has changed meanwhile, so the loop may now end.
  };

  struct Read {
    Poll poll;
    Word word;
    bool is_guarded = false;  // It is made under a lock.
    bool has_changed = false;
  };

  Phase phase = Phase::sought;
  std::uint64_t look = 0;  // for how many steps it was sought
  LoopPoint point;
  Poll poll;              // the same step
  std::uint64_t lap = 0;  // the most steps that were seen between two passes there
  std::vector<Read> reads;
  std::bitset<kPageOffsets> code;
  std::uintptr_t shallowest = 0;  // the highest slot among the loop's steps
  std::uint64_t steps_on_trial = 0;
  Poll changed;
};

/// All that is known of the loop that one thread is in.
struct Loop {
  [[nodiscard]] bool is_idle() const {
    return lap.polls >=
           2 * (lap.distinct + ((lap.yield_places & familiar_yields) != 0 ? 0 : kRepeats));
  }
  /// This is a hint, since a finite loop whose counter sits in a register looks the same. A loop
  /// that changes memory and changes it back is work, unless it yields.
  [[nodiscard]] bool spins() const {
    return circles() || (is_idle() && (!lap.changes_memory || lap.yields));
  }
  [[nodiscard]] bool circles() const { return proof.period != 0; }
  [[nodiscard]] bool has_head(Head::Phase phase) const { return head && head->phase == phase; }
  /// Returns whether the thread has to be followed until something is known of its head.
  [[nodiscard]] bool is_followed() const {
    return has_head(Head::Phase::sought) || has_head(Head::Phase::on_trial);
  }
  /// Returns whether an old value of weak memory could be taken for a sign that the thread waits.
  [[nodiscard]] bool is_suspected() const { return lap.polls >= kRepeats || is_followed(); }

  static constexpr std::uint32_t kRepeats = 8;

  std::uint32_t steps_to_look = 0;  // 0 during a look
  std::uint32_t interval = 0;       // from the end of one look to the next
  std::uint32_t looks = 0;
  std::uint64_t length = 0;  // of the look so far
  std::uint64_t cost = 0;    // likewise, where temporaries count for less
  std::uint64_t resumed_at = 0;
  std::uint32_t temporaries = 0;     // accesses in a row to its own stack
  std::uint32_t last_write = kNone;  // in `look`, until its effect has been seen
  bool writes_own_stack = false;
  bool took_input = false;  // from the clock, a descriptor or a random source
  Lap lap;
  Proof proof;

  std::uint64_t epoch = 0;  // with the next two: since when no other thread has done anything new
  std::uint64_t epoch_began = 0;
  std::uint64_t ready_age = 0;

  std::uint64_t budget = 0;  // It does not wait again before so many steps.
  bool has_waited = false;   // and has had no reason to go on
  bool is_waiting = false;
  std::uint64_t familiar_yields =
      0;                      // of the loops in which it has waited, which are known at once
  std::uint64_t absence = 0;  // It stops waiting after so many steps of the others.

  std::shared_ptr<Head> head;
  std::uint32_t vain_turns = 0;  // that ran out with no head known

  /// At a call of a declared function, a hash of the registers that a call need not keep. An
  /// optimizer that knows the function may have a loop's counter in one.
  std::uint64_t scratch_registers = 0;

  Look look;
};

}  // namespace stressmin
