#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "search/analysis/number_map.hpp"

namespace stressmin {

/// One life of one address in one run. They count up from 1, so an analysis can keep what it knows
/// of each in a plain array.
using ObjectIndex = std::uint32_t;

/// What one analysis knows of each object. An object that it has not met has a State of zeroes.
template <class State>
class PerObject {
 public:
  State& operator[](ObjectIndex object) {
    if (object >= states_.size()) states_.resize(object + 1);
    return states_[object];
  }

  void clear() { states_.clear(); }

 private:
  std::vector<State> states_;
};

/// Numbers the addresses that a run uses.
class ObjectTable {
 public:
  void clear();

  ObjectIndex at(std::uint64_t address) {
    if (address / kLineSize != last_key_) turn_to(address / kLineSize);
    ObjectIndex& object = lines_[last_line_][address % kLineSize];
    if (object == 0) object = ++count_;
    return object;
  }

  /// These addresses get new numbers when they are next used.
  void forget(std::uint64_t address, std::uint64_t size);

  [[nodiscard]] std::uint32_t count() const { return count_; }

 private:
  static constexpr std::uint64_t kLineSize = 32;
  static constexpr std::uint64_t kNoKey = UINT64_MAX;

  void turn_to(std::uint64_t key);

  NumberMap index_;  // from address / kLineSize to 1 + an index into `lines_`
  std::vector<std::array<ObjectIndex, kLineSize>> lines_;
  std::uint64_t last_key_ = kNoKey;
  std::uint32_t last_line_ = 0;
  std::uint32_t count_ = 0;
};

}  // namespace stressmin
