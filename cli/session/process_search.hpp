#pragma once

#include "harness/driver/process_executor.hpp"
#include "search/search.hpp"

namespace stressmin {

/// Searches a test whose children may have threads too. Each process that has any is searched in
/// turn, with an equal share of the time. During `on_finding`, the executor has the failing one
/// selected. `saw_threads` says afterwards whether any process had a second thread.
Summary search_processes(ProcessExecutor& executor, const SearchOptions& options,
                         bool& saw_threads);

}  // namespace stressmin
