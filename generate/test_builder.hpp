#pragma once

#include "explore/planners/planner.hpp"
#include "generate/prefix_pool.hpp"

namespace stressmin {

/// The test of the Ballerina paper's section III-B: a prefix from the pool, and two threads with
/// one call each. Then it gets `extra_calls` more, on up to three threads, and observing calls.
Sketch compose_test(const Menu& menu, PrefixPool& pool, std::uint32_t extra_calls, Random& random);

/// That paper's baseline: a new object, and methods chosen evenly.
Sketch compose_basic_test(const Menu& menu, Shape shape, Random& random);

}  // namespace stressmin
