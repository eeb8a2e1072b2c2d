#pragma once

namespace stressmin {

/// From now on SIGINT or SIGTERM only asks the process to stop, unless one came over a second ago.
void stop_gently_on_interrupt();

bool was_interrupted();

}  // namespace stressmin
