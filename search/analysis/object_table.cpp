#include "search/analysis/object_table.hpp"

#include <algorithm>

namespace stressmin {

void ObjectTable::clear() {
  index_.clear();
  lines_.clear();
  last_key_ = kNoKey;
  count_ = 0;
}

void ObjectTable::forget(std::uint64_t address, std::uint64_t size) {
  const std::uint64_t end = address + size;
  const auto forget_in = [&](std::uint64_t key, std::uint32_t line) {
    const std::uint64_t low = std::max(key * kLineSize, address);
    const std::uint64_t high = std::min((key + 1) * kLineSize, end);
    if (line != 0 && low < high) std::fill_n(&lines_[line - 1][low % kLineSize], high - low, 0);
  };
  // A stack is mostly untouched, so its lines are found sooner among those that exist.
  if (size / kLineSize > lines_.size()) {
    for (const auto& [key, line] : index_.entries()) forget_in(key, line);
  } else {
    for (std::uint64_t key = address / kLineSize; key * kLineSize < end; ++key) {
      forget_in(key, index_.at(key));
    }
  }
}

void ObjectTable::turn_to(std::uint64_t key) {
  std::uint32_t& line = index_[key];
  if (line == 0) {
    lines_.emplace_back();
    line = static_cast<std::uint32_t>(lines_.size());
  }
  last_key_ = key;
  last_line_ = line - 1;
}

}  // namespace stressmin
