#pragma once

#include "cli/session/session.hpp"

namespace stressmin {

/// Throws an Error if the numbers of the session's program cannot be lowered: it does not say how
/// it was built, or a source has changed since. The annotated run names further sources.
void check_rebuildable(const Session& session, const Run& run = {});

/// Lowers the numbers of a minimized trace's test, and writes the patch. The trace becomes that of
/// the smaller test. Returns the effort.
Effort shrink_numbers(const Session& session, Reduced& reduced, const std::string& patch,
                      Deadline deadline);

}  // namespace stressmin
