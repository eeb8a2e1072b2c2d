#pragma once

#include "harness/protocol/messages.hpp"
#include "search/generate/check/history.hpp"

namespace stressmin {

/// What the macros and functions of the harness need to know of the run in progress.
struct RunSetup {
  const Request* request = nullptr;
  History* history = nullptr;  // where a generated test writes down its calls
  /// This is null in the serial runs that the linearizability check asks for.
  FeedbackSink* sink = nullptr;
};

/// `run_program` sets this before each run.
inline constinit RunSetup run_setup;

}  // namespace stressmin
