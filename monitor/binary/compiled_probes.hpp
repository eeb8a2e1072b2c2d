#pragma once

namespace stressmin {

/// Notes what the loaded modules can only read, since compiled probes do not make that a step.
void find_read_only_memory();

}  // namespace stressmin
