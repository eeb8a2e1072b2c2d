#pragma once

#include <string>

#include "schedule/executor.hpp"

namespace stressmin {

/// Words what the runtime has only diagnosed: the variety and the message of a failure, or the
/// problem of a run that neither passed nor failed.
void word_diagnosis(Outcome& outcome);

/// Completes the message of the run's failure with names and lines. The run must be annotated, and
/// this must be done only once.
void complete_failure_message(Run& run);

/// Returns a phrase such as "waits for accounts[0].mutex, held by thread 2".
std::string describe_wait(const Run& run, const Waiter& waiter);

}  // namespace stressmin
