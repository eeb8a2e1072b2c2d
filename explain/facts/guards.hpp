#pragma once

#include <optional>
#include <string>

#include "explain/facts/indexed_run.hpp"

namespace stressmin {

/// Returns whether the two steps conflict, and nothing orders them.
bool races(const IndexedRun& failing, std::uint32_t a, std::uint32_t b);

/// Returns the mistake if a lock guards the memory of two racing steps elsewhere, and one of them
/// lacks it or has it only shared. If both lack it, `own` is blamed.
std::optional<Mistake> breach_of_guard(const IndexedRun& failing, std::uint32_t own,
                                       std::uint32_t other);

/// Returns the mistake that `bare` lacks this lock, which `guarded` holds.
Mistake missing_lock(const IndexedRun& failing, std::uint32_t bare, std::uint32_t guarded,
                     std::uint64_t lock);

/// Returns the mistake that no lock guards the two steps. The frames begin with the one to blame.
Mistake no_lock(const CriticalStep& own, const CriticalStep& other, Frames frames);

/// Returns whether the step belongs to the end of an object. A container that grows frees memory
/// too, but lives on.
bool is_part_of_destruction(const IndexedRun& failing, std::uint32_t event);

/// Returns the frames from the function on that has to take the lock for the innermost one. A
/// function that is handed a lock, and its helpers, rely on their caller for that.
Frames provider_of_lock(Frames frames);

}  // namespace stressmin
