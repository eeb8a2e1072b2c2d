#pragma once

#include <vector>

#include "explain/cause/experiment.hpp"
#include "explain/facts/facts.hpp"

namespace stressmin {

/// Moves each preemption of the failing run earlier and later until the test passes. Returns the
/// atomic regions that have a later edge.
std::vector<AtomicRegion> measure_regions(Experiment& experiment, const IndexedRun& failing);

/// Records a long run again if its kept events do not show what has disturbed an interrupted
/// thread. The new run is annotated.
void record_disturbances(const Testbed& testbed, const Plan& plan, Run& failing);

}  // namespace stressmin
