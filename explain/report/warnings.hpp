#pragma once

#include <functional>
#include <string>
#include <vector>

#include "monitor/engine/worker_status.hpp"
#include "search/warning.hpp"
#include "trace/sameness.hpp"
#include "trace/watch.hpp"

namespace stressmin {

std::string describe(const SearchWarning& warning);

/// Returns a line for each thing that the runs did and that stressmin does not control.
std::vector<std::string> describe_uncontrolled(const std::function<bool(Notice)>& was_noticed,
                                               const ObservedCode& observed);

/// These are the warnings of a session. `title` names the test, and `path` a trace file.
namespace warning {

std::string unknown_system_call(long number);
std::string not_built_with_stressmin(std::string_view program);
std::string skips_itself();
std::string is_left_out(const std::string& test, const std::string& reason);
std::string misses_its_mutant(const std::string& title);
std::string shape_is_unused(const std::string& title);
std::string shard_has_no_runs(const std::string& title, std::uint32_t index, std::uint32_t count);
std::string no_second_thread(const std::string& title);
std::string parameter_is_unused(const std::string& title, const std::string& name);
std::string smaller_trace_is_shown(const std::string& path);
std::string older_trace_is_kept(const std::string& path);
std::string saved_failure_not_tried(const std::string& error);
std::string corpus_is_ignored(const std::string& path, const std::string& reason);
std::string rule_matches_no_test(std::string_view origin);
std::string corpus_is_not_kept(std::string_view reason);
std::string trace_was_retested();
std::string rebuilt_before_minimizing(Retest result);

}  // namespace warning

}  // namespace stressmin
