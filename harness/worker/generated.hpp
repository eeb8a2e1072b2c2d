#pragma once

#include "generate/transcript.hpp"
#include "trace/sighting.hpp"

namespace stressmin {

/// Says where the next run writes, if it is of a generated test. With no logbook, it is a serial
/// run for the referee.
void prepare_generated_test(Transcript& transcript, Logbook* logbook);

}  // namespace stressmin
