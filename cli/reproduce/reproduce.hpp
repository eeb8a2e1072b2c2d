#pragma once

#include "cli/session/session.hpp"
#include "explain/report/reproduction.hpp"

namespace stressmin {

/// Writes a patch of delays to `path`, with which a plain build of the session's program nearly
/// always fails as the minimized trace does. Throws an Error that says why, if it finds none.
NativeReproduction reproduce_natively(Session& session, const Trace& trace,
                                      const std::string& path);

}  // namespace stressmin
