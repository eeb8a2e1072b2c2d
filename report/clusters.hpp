#pragma once

#include <ostream>

#include "generate/cluster.hpp"
#include "report/text.hpp"

namespace stressmin {

/// Each cluster with its size and its smallest member, and the order in which to read them.
void write_clusters(std::ostream& out, const Clustering& clustering, const TextStyle& style);

}  // namespace stressmin
