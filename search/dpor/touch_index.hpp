#pragma once

#include <vector>

#include "search/dpor/step_log.hpp"

namespace stressmin::dpor {

/// Knows the latest touches of each byte, and so the earlier steps that a step conflicts with. It
/// leaves out a step if a later one that it gives depends on that.
class TouchIndex {
 public:
  explicit TouchIndex(const StepLog& log) : log_(log), entries_(1) {}

  /// Adds a touch of the newest step, and appends the steps that it conflicts with to `found`.
  void add(const Touch& touch, StepNumber step, std::vector<StepNumber>& found);

 private:
  /// One step's touch of some bytes of one word.
  struct Entry {
    StepNumber step = 0;
    std::uint32_t next = 0;
    std::uint8_t bytes = 0;  // a bit for each
    Touch::Mode mode = Touch::Mode::read;
  };

  /// A touch that is too long to be kept word by word.
  struct Wide {
    Touch touch;
    StepNumber step;
  };

  void add_to_word(std::uint64_t word, const Touch& touch, StepNumber step,
                   std::vector<StepNumber>& found);
  void add_wide(const Touch& touch, StepNumber step, std::vector<StepNumber>& found);

  const StepLog& log_;
  NumberMap heads_;  // of the list of each word
  std::vector<Entry> entries_;
  std::vector<Wide> wide_;
};

}  // namespace stressmin::dpor
