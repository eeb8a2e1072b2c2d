#include "monitor/weak/cell_table.hpp"

#include <span>

namespace stressmin::weak {

void CellTable::clear() {
  buckets_.resize(kBuckets, kNone);
  for (const Cell& cell : std::span(cells_).first(used_)) bucket_of(cell.address) = kNone;
  used_ = 0;
}

Cell& CellTable::at(std::uint64_t address) {
  std::uint32_t& first = bucket_of(address);
  for (std::uint32_t index = first; index != kNone; index = cells_[index].next) {
    if (cells_[index].address == address) return cells_[index];
  }
  if (used_ == cells_.size()) cells_.emplace_back();
  Cell& cell = cells_[used_];
  cell.address = address;
  cell.size = cell.widest = 0;
  cell.signalled = {};
  cell.stores.clear();
  cell.next = first;
  first = used_++;
  return cell;
}

bool CellTable::empty_overlapping(const Cell& cell, std::uint32_t size) {
  bool were_any = false;
  for (std::uint32_t index = bucket_of(cell.address); index != kNone; index = cells_[index].next) {
    Cell& other = cells_[index];
    if (&other == &cell || other.size == 0 || other.address >= cell.address + size ||
        cell.address >= other.address + other.widest)
      continue;
    // Its size stays, so that its next access can tell that it has lost a modification order.
    other.stores.clear();
    were_any = true;
  }
  return were_any;
}

void CellTable::forget(std::uint64_t address, std::uint64_t size) {
  const auto forget_if_inside = [&](Cell& cell) {
    if (cell.address - address >= size) return;
    cell.size = cell.widest = 0;
    cell.signalled = {};
    cell.stores.clear();
  };
  if (size / kGranule >= used_) {
    for (Cell& cell : std::span(cells_).first(used_)) forget_if_inside(cell);
    return;
  }
  for (std::uint64_t at = address - address % kGranule; at < address + size; at += kGranule) {
    for (std::uint32_t index = bucket_of(at); index != kNone; index = cells_[index].next)
      forget_if_inside(cells_[index]);
  }
}

}  // namespace stressmin::weak
