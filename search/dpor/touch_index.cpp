#include "search/dpor/touch_index.hpp"

#include <algorithm>

namespace stressmin::dpor {
namespace {

constexpr std::uint64_t kWord = 8;
constexpr std::uint32_t kLongestNarrowTouch = 1024;

std::uint8_t bytes_within(std::uint64_t word, const Touch& touch) {
  const std::uint64_t begin = std::max(touch.address, word) - word;
  const std::uint64_t end = std::min(touch.end(), word + kWord) - word;
  return static_cast<std::uint8_t>((1U << end) - (1U << begin));
}

}  // namespace

void TouchIndex::add(const Touch& touch, StepNumber step, std::vector<StepNumber>& found) {
  if (touch.mode == Touch::Mode::pop) {
    for (const NumberMap::Entry& word : log_.shared_stack_words().entries()) {
      if (touch.address <= word.key && word.key < touch.end())
        add({word.key, kWord, Touch::Mode::write}, step, found);
    }
    return;
  }
  for (const Wide& earlier : wide_) {
    if (conflict(earlier.touch, touch)) found.push_back(earlier.step);
  }
  if (touch.size > kLongestNarrowTouch) return add_wide(touch, step, found);
  for (std::uint64_t word = touch.address / kWord * kWord; word < touch.end(); word += kWord)
    add_to_word(word, touch, step, found);
}

void TouchIndex::add_to_word(std::uint64_t word, const Touch& touch, StepNumber step,
                             std::vector<StepNumber>& found) {
  const std::uint8_t bytes = bytes_within(word, touch);
  std::uint32_t& head = heads_[word];
  for (std::uint32_t* link = &head; *link != 0;) {
    Entry& entry = entries_[*link];
    if ((entry.bytes & bytes) != 0 && !commute(entry.mode, touch.mode)) found.push_back(entry.step);
    if (touch.mode == Touch::Mode::write ||
        (entry.mode == touch.mode && log_[entry.step].thread == log_[step].thread))
      entry.bytes &= ~bytes;
    if (entry.bytes == 0) {
      *link = entry.next;
    } else {
      link = &entry.next;
    }
  }
  entries_.push_back({step, head, bytes, touch.mode});
  head = static_cast<std::uint32_t>(entries_.size() - 1);
}

void TouchIndex::add_wide(const Touch& touch, StepNumber step, std::vector<StepNumber>& found) {
  for (const auto& [word, head] : heads_.entries()) {
    if (word + kWord <= touch.address || touch.end() <= word) continue;
    for (std::uint32_t at = head; at != 0; at = entries_[at].next) {
      const Entry& entry = entries_[at];
      if ((entry.bytes & bytes_within(word, touch)) != 0 && !commute(entry.mode, touch.mode))
        found.push_back(entry.step);
    }
  }
  std::erase_if(wide_, [&](const Wide& earlier) {
    return earlier.touch == touch && log_[earlier.step].thread == log_[step].thread;
  });
  wide_.push_back({touch, step});
}

}  // namespace stressmin::dpor
