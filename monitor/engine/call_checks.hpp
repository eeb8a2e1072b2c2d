#pragma once

#include <cstdint>

#include "monitor/engine/stack/caller.hpp"
#include "replay/outcome/gaps.hpp"
#include "trace/symbols/loaded_modules.hpp"

// A proof needs evidence that nothing was unseen, and so does a failure of weak memory.
//
// cmake/assembler/hooks.awk makes sure that each access of a function has a hook or a probe, and
// then puts a mark at its entry. It also has the target of each call checked. Whatever has neither
// the mark nor a name that is known to be harmless leaves a gap, wherever it has come from.

namespace stressmin {

/// Why calls are checked in the run in progress.
enum CallCheck : std::uint8_t { kForAProof = 1, kForWeakMemory = 2 };

struct CallChecks {
  std::uint8_t reasons = 0;  // CallCheck bits, where the assembly code looks for them
  bool has_met_any = false;  // These two are for their readers to clear.
  GapSet gaps = 0;
};

[[gnu::visibility("hidden")]] extern constinit CallChecks call_checks __asm__(
    "stressmin_call_checks");

/// Call it once, when the program's libraries are bound.
void prepare_call_checks(const LoadedModules& modules);

/// The runtime is about to call a function for the test, such as a thread's. One of the system's
/// only calls on in turn.
void check_callback(const void* function);

/// The running thread is at an instruction whose accesses no probe can describe.
void note_unseen_instruction();

/// Checks the functions that the running thread will return to.
void check_callers(Caller caller, const LoadedModules& modules);

}  // namespace stressmin
