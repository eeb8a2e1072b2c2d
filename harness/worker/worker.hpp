#pragma once

#include "harness/protocol/messages.hpp"
#include "search/generate/check/serial_oracle.hpp"

// A worker makes run after run. After each it puts back the pages that were written (snapshot.hpp),
// and the model of the process closes and resets what the run has opened and set. Only a
// LastingChange, such as a fork or a `dlopen`, costs a new worker, and the summary says so.

namespace stressmin {

/// Runs the request's runs from `channel.next_run` on, for as long as this process is fit to, and
/// goes on with later requests if it still is. A program that a run has started only does its part
/// of that one run.
[[noreturn]] void work(SharedChannel& channel, Request& request, bool joins_a_run = false);

/// Makes one serial run of a generated test for the server, and ends the process.
[[noreturn]] void work_for_check(SharedChannel& channel, const Request& request, const Plan& plan);

/// Checks the run of a generated test whose calls are in the channel, and returns the outcome that
/// stands. `run_serially` makes one serial run, which it writes into the channel's serial history.
Outcome check_run(SharedChannel& channel, const Request& request, SerialOracle& oracle,
                  Outcome outcome, const std::function<HistoryEnd(const Plan&)>& run_serially);

/// Enters the outcome of run `channel.next_run`.
void account_for_run(SharedChannel& channel, const Request& request, const Outcome& outcome);

/// Frees the memory that the request has come in, unless a program that a run starts will need it.
void release_request(const SharedChannel& channel, const Request& request);

bool has_runs_left(const SharedChannel& channel, const Request& request);

}  // namespace stressmin
