#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "trace/identity.hpp"
#include "trace/memory_order.hpp"

namespace stressmin::weak {

using Value = unsigned __int128;

/// The number of an operation of the model, from 1.
using Time = std::int32_t;

/// A clock has a time for each *column*. Threads share the columns after the first two, so a clock
/// has a fixed size. That only lets each of them know more, which forbids nothing that matters to
/// a few threads, and allows nothing.
struct Clock {
  static constexpr std::size_t kEveryone = 0;
  static constexpr std::size_t kSeqCst = 1;
  static constexpr std::size_t kColumns = 16;

  static std::size_t column_of(ThreadIndex thread) { return 2 + thread % (kColumns - 2); }

  void join(const Clock& other) {
    for (std::size_t column = 0; column < kColumns; ++column)
      times[column] = std::max(times[column], other.times[column]);
  }

  /// Returns whether this has come as far as `other` in any column.
  [[nodiscard]] bool reaches(const Clock& other) const {
    int reached = 0;
    for (std::size_t column = 0; column < kColumns; ++column)
      reached |= other.times[column] <= times[column] ? 1 : 0;
    return reached != 0;
  }

  std::array<Time, kColumns> times{};
};

/// One store to an atomic. A clock *knows* it if the clock reaches `met`.
struct Record {
  Value value = 0;
  Clock met;       // when each column first touched it. That of everyone is when it was written.
  Clock released;  // what an acquire of it learns
  ThreadIndex writer = kNone;
  bool is_update = false;  // Nothing may come between it and the record before.
};

/// The latest stores to one atomic, in modification order. A record goes by its lag, and real
/// memory has the value of the one at 0.
class ModificationOrder {
 public:
  [[nodiscard]] std::uint8_t size() const { return size_; }
  Record& operator[](std::uint8_t lag) { return records_[slots_[lag]]; }
  const Record& operator[](std::uint8_t lag) const { return records_[slots_[lag]]; }

  /// Returns whether the clock could still be at a record that has been dropped.
  [[nodiscard]] bool has_lost_choice_for(const Clock& clock) const {
    return has_dropped_ && floor(clock) == size_ - 1 && !clock.reaches((*this)[size_ - 1].met);
  }

  void clear() {
    size_ = 0;
    has_dropped_ = false;
  }

  /// Returns a new record with this lag, in place of the oldest if there is no room.
  Record& insert(std::uint8_t lag) {
    has_dropped_ |= size_ == kStoresKept;
    if (size_ < kStoresKept) ++size_;
    const std::uint8_t slot = slots_[size_ - 1];
    std::copy_backward(slots_.begin() + lag, slots_.begin() + size_ - 1, slots_.begin() + size_);
    slots_[lag] = slot;
    return (*this)[lag];
  }

  /// Returns the lag of the newest record that the clock knows, or else of the oldest.
  [[nodiscard]] std::uint8_t floor(const Clock& clock) const {
    std::uint8_t lag = 0;
    while (lag + 1 < size_ && !clock.reaches((*this)[lag].met)) ++lag;
    return lag;
  }

 private:
  std::array<Record, kStoresKept> records_;
  std::array<std::uint8_t, kStoresKept> slots_ = {0, 1, 2, 3, 4, 5, 6, 7};
  std::uint8_t size_ = 0;
  bool has_dropped_ = false;
};

}  // namespace stressmin::weak
