#pragma once

#include <string>

#include "replay/testbed/testbed.hpp"

namespace stressmin {

/// Words what the runtime has only diagnosed: the variety and the message of a failure, or the
/// problem of a run that neither passed nor failed.
void word_diagnosis(Outcome& outcome);

/// Returns whether the failure has been worded from this diagnosis.
bool is_diagnosed_as(const Failure& failure, Fault fault);

/// Completes the message of the run's failure with names and lines. The run must be annotated, and
/// this must be done only once.
void complete_failure_message(Run& run);

/// Returns the kind of the step that has failed, or `start` if the failure is no step's.
EventKind failing_operation(const Run& run);

/// Returns the location of the run's failure, or that of the caller if it is in a wrapper.
std::string shown_location_of_failure(const Run& run);

/// Describes the run's failure with that location.
std::string describe_failure(const Run& run);

/// Returns a phrase such as "waits for accounts[0].mutex, held by thread 2".
std::string describe_wait(const Run& run, const Waiter& waiter);

}  // namespace stressmin
