#pragma once

#include "trace/run.hpp"

namespace stressmin {

/// Returns whether two failing runs of one build fail for what looks like the same reason. Beyond
/// `same_failure`, a check must have been reached through the same lines of the user's, since many
/// checks may share one helper. For a bare exit status, the test must have printed the same.
bool fails_alike(const Run& original, const Run& candidate);

/// Does the same for runs of two builds, in which lines have moved. Functions stand in for them.
bool fails_alike_after_rebuild(const Run& original, const Run& candidate);

/// What a rebuilt program does along an old trace.
enum class Retest : std::uint8_t { still_fails, fails_in_another_way, no_longer_fails };

}  // namespace stressmin
