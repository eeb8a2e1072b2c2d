#pragma once

#include "harness/ledger.hpp"

namespace stressmin {

/// Runs the request's runs from `ledger.next_run` on, for as long as this process is fit to, and
/// then ends the process. `start_program` is the main thread of each run.
[[noreturn]] void work(Ledger& ledger, Request& request, void* (*start_program)(void*));

/// Makes one serial run of a generated test for the server, and ends the process.
[[noreturn]] void work_for_trial(Ledger& ledger, const Request& request, const Plan& plan,
                                 void* (*start_program)(void*));

/// Enters the outcome of run `ledger.next_run`.
void account_for_run(Ledger& ledger, const Request& request, const Outcome& outcome);

bool has_runs_left(const Ledger& ledger, const Request& request);

}  // namespace stressmin
