#pragma once

#include <ostream>
#include <span>

#include "explain/report/text.hpp"
#include "search/mutate/catalog.hpp"
#include "search/summary.hpp"

namespace stressmin {

/// One test's search, which measured coverage.
struct CoveredTest {
  std::string title;
  const Summary* summary;
};

/// A line for each metric.
void write_coverage(std::ostream& out, const Summary& summary, const TextStyle& style);

/// A page with the synchronization that no test has reached, and for each test its curves and the
/// lines that were never seen contended.
void write_coverage_page(std::ostream& out, std::span<const CoveredTest> tests,
                         std::span<const Catalog::Gap> unreached);

/// A line for each task: the test, the metric and an identity that is the same in every search.
void write_coverage_tasks(std::ostream& out, std::span<const CoveredTest> tests);

}  // namespace stressmin
