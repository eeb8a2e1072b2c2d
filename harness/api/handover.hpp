#pragma once

namespace stressmin {

/// A test program that is started by itself turns into the stressmin command, which then starts it
/// as it would any other. Returns only if that fails, with the exit status.
int become_driver(int argc, char** argv);

}  // namespace stressmin
