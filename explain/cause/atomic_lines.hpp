#pragma once

#include <set>
#include <vector>

#include "replay/plan/plan.hpp"
#include "trace/cause.hpp"

namespace stressmin {

/// An atomic operation or a fence in the source, with the places at which runs have made it.
struct AtomicLine {
  OrderChange unchanged;  // It has the operation's own order twice.
  std::string file;
  std::uint64_t code = 0;  // the offset at which it was first met
  std::set<StackHash> places;
  bool has_order_in_source = true;
  bool is_suspect = false;  // It has made a weak choice in the reduced run.
};

/// A change to the line with this index.
struct LineChange {
  std::size_t line = 0;
  MemoryOrder order = MemoryOrder::seq_cst;
  bool is_fence = false;
};

/// The lines that some runs have shown. A line keeps its index as more are learned.
class AtomicLines {
 public:
  /// The run must be annotated.
  void learn(const Run& run, bool is_reduced);

  [[nodiscard]] const std::vector<AtomicLine>& all() const { return lines_; }

  /// Returns the stronger orders that make sense at the line, the weakest first.
  [[nodiscard]] std::vector<MemoryOrder> stronger_orders(std::size_t line) const;

  [[nodiscard]] std::vector<Strengthening> strengthenings_for(
      const std::vector<LineChange>& changes) const;
  [[nodiscard]] std::vector<StackHash> suspect_places() const;
  [[nodiscard]] OrderChange describe(const LineChange& change, const Run& failing) const;

 private:
  std::vector<AtomicLine> lines_;
};

}  // namespace stressmin
