#pragma once

#include <ostream>

#include "trace/trace.hpp"

namespace stressmin {

/// Chrome trace-event JSON, for ui.perfetto.dev. Each event takes one microsecond of its time.
void write_perfetto(std::ostream& out, const Trace& trace);

}  // namespace stressmin
