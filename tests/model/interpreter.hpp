#pragma once

#include "replay/executor.hpp"
#include "tests/model/model.hpp"

namespace stressmin::model {

/// Makes and records one run of the test, with the real scheduler and the real analyses that the
/// plan asks for. It stands in for the engine, and keeps the engine's rules for choices.
Outcome interpret(const Test& test, const Plan& plan, FeedbackSink& sink);

}  // namespace stressmin::model
