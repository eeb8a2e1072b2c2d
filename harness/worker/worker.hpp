#pragma once

#include "generate/check/serial_oracle.hpp"
#include "harness/protocol/messages.hpp"

namespace stressmin {

/// Runs the request's runs from `ledger.next_run` on, for as long as this process is fit to, and
/// then ends the process.
[[noreturn]] void work(Ledger& ledger, Request& request);

/// Makes one serial run of a generated test for the server, and ends the process.
[[noreturn]] void work_for_trial(Ledger& ledger, const Request& request, const Plan& plan);

/// Checks the run of a generated test whose calls are in the channel, and returns the outcome that
/// stands. `run_serially` makes one serial run, which it writes into the channel's serial history.
Outcome check_run(Ledger& ledger, const Request& request, Trial& trial, Outcome outcome,
                  const std::function<Fate(const Plan&)>& run_serially);

/// Enters the outcome of run `ledger.next_run`.
void account_for_run(Ledger& ledger, const Request& request, const Outcome& outcome);

bool has_runs_left(const Ledger& ledger, const Request& request);

}  // namespace stressmin
