#pragma once

#include <string>
#include <vector>

#include "trace/memory_order.hpp"

// Programs in the notation of litmus.tsv.

namespace stressmin::testing {

struct LitmusOperation {
  char kind = 'R';
  char location = 0;
  int expected = 0;
  int value = 0;
  MemoryOrder order = MemoryOrder::relaxed;
  MemoryOrder failure_order = MemoryOrder::relaxed;
  int result = -1;  // the number of its register
};

struct Litmus {
  explicit Litmus(const std::string& text);

  std::vector<std::vector<LitmusOperation>> threads;
  std::string locations;  // sorted
  int registers = 0;
};

/// Returns the fields of each line that is no comment.
std::vector<std::vector<std::string>> rows_of(const std::string& text);

std::vector<std::string> split_at(const std::string& text, char separator);

}  // namespace stressmin::testing
