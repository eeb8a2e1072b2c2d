#pragma once

#include <ostream>

#include "explain/report/text.hpp"
#include "search/generate/cluster.hpp"

namespace stressmin {

/// Each cluster with its size and its smallest member, and the order in which to read them.
void write_clusters(std::ostream& out, const Clustering& clustering, const TextStyle& style);

}  // namespace stressmin
