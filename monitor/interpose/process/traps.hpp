#pragma once

// Signals in rewritten code.

#include <cstdint>

namespace stressmin {

/// Rewritten code reaches some trampolines through an illegal instruction, where no jump fits.
class Trampolines {
 public:
  /// Returns the trampoline for the trap at this address, or 0 if there is no trap.
  [[nodiscard]] virtual std::uintptr_t trampoline_for(std::uintptr_t address) const = 0;
  /// Returns where the instruction at this address was before it was moved.
  [[nodiscard]] virtual std::uintptr_t original_of(std::uintptr_t address) const = 0;

 protected:
  ~Trampolines() = default;
};

/// Sends each trap on to its trampoline.
void catch_traps(const Trampolines& trampolines);

/// Returns whether some instructions are reached through SIGILL, which must then never be blocked.
bool has_traps();

/// A signal handler calls this: if the signal came in a moved instruction, puts the context at its
/// place.
void leave_trampoline(void* signal_context);

}  // namespace stressmin
