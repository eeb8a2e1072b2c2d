#pragma once

#include <set>
#include <string>

#include "trace/run.hpp"

namespace stressmin {

/// Counts, addresses and times differ from run to run, so each word with a digit becomes one sign.
/// A space follows each word.
std::string without_numbers(const std::string& line);

/// Returns whether two failing runs of one build fail for what looks like the same reason. Beyond
/// `same_failure`, a check must have been reached through the same lines of the user's, since many
/// checks may share one helper. For a bare exit status, the test must have printed the same.
bool fails_alike(const Run& original, const Run& candidate);

/// Does the same for runs of two builds, in which lines have moved. Functions stand in for them.
bool fails_alike_after_rebuild(const Run& original, const Run& candidate);

/// Returns where the threads of a hang are stuck, or nothing for another failure. Hangs are
/// different bugs if this differs, even if one is part of the other. The run must be annotated.
std::set<std::string> stuck_places(const Run& run);

/// What a rebuilt program does along an old trace.
enum class Retest : std::uint8_t { still_fails, fails_in_another_way, no_longer_fails };

}  // namespace stressmin
