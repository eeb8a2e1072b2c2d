#pragma once

#include "search/generate/prefix_pool.hpp"
#include "search/planners/planner.hpp"

namespace stressmin {

/// Returns the test of the Ballerina paper's section III-B: a prefix from the pool, and two threads
/// with one call each. Then it gets `extra_calls` more, on up to three threads, and observing
/// calls.
GeneratedTest build_test(const MethodTable& method_table, PrefixPool& pool,
                         std::uint32_t extra_calls, Random& random);

/// That paper's baseline: a new object, and methods chosen evenly.
GeneratedTest build_basic_test(const MethodTable& method_table, Shape shape, Random& random);

}  // namespace stressmin
