#pragma once

#include <vector>

#include "trace/lore.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// The places at which a thread may have to be held for the run to fail, the likeliest first. Each
/// mark has a Site, and a bound on the arrivals there that are worth a try.
std::vector<Mark> suspect_places(const Run& failing);

}  // namespace stressmin
