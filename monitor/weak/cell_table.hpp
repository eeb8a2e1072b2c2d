#pragma once

#include <cstdint>
#include <vector>

#include "monitor/weak/modification_order.hpp"

namespace stressmin::weak {

/// What the model knows of one atomic or one lock.
struct Cell {
  std::uint64_t address = 0;
  std::uint32_t size = 0;    // of the accesses in its modification order
  std::uint32_t widest = 0;  // of all its accesses
  std::uint32_t next = kNone;
  Clock signalled;  // by unlocks and other releases, which no store undoes
  ModificationOrder stores;
};

/// Finds cells by their addresses. It keeps its memory from run to run.
class CellTable {
 public:
  /// No atomic with a modification order is larger, or lies across a multiple of this.
  static constexpr std::uint64_t kGranule = 16;

  [[nodiscard]] bool is_full() const { return used_ == kMostCells; }

  void clear();

  /// Returns the cell at the address, which may be new. The table must not be full.
  Cell& at(std::uint64_t address);

  /// Empties the stores of the other cells that these bytes overlap. Returns whether there were
  /// any.
  bool empty_overlapping(const Cell& cell, std::uint32_t size);

  void forget(std::uint64_t address, std::uint64_t size);

 private:
  static constexpr std::uint32_t kMostCells = 1 << 14;
  static constexpr std::size_t kBuckets = 1 << 12;

  std::uint32_t& bucket_of(std::uint64_t address) {
    return buckets_[address / kGranule % kBuckets];
  }

  std::vector<Cell> cells_;
  std::uint32_t used_ = 0;
  std::vector<std::uint32_t> buckets_;
};

}  // namespace stressmin::weak
