#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "replay/plan/plan.hpp"
#include "replay/scheduler.hpp"

namespace stressmin {

/// Says which events of a recorded run are kept.
class EventKeeper {
 public:
  explicit EventKeeper(const KeptEvents& kept)
      : kept_(&kept), spans_(kept.spans), changes_(kept.addresses.size()) {}

  /// Returns whether the event with this number is kept, if it is the `pending` operation. Numbers
  /// must not go down.
  bool keeps(std::uint64_t number, const Operation& pending);

  /// Returns the next number for which the answer may be another than for `number`.
  [[nodiscard]] std::uint64_t next_edge(std::uint64_t number) const;

  /// Keeps some events from `number` on, in which the run may end as a hang.
  void keep_ending(std::uint64_t number);

  /// Returns whether events may be kept after others were not.
  [[nodiscard]] bool reopens() const {
    return (!kept_->spans.empty() && kept_->spans.back().begin > 0) || !kept_->addresses.empty();
  }

 private:
  const KeptEvents* kept_;
  std::span<const KeptEvents::Span> spans_;  // those that have not begun
  std::vector<std::uint32_t> changes_;       // how many have been kept, for each address
  std::uint64_t kept_until_ = 0;
  std::uint64_t kept_for_endings_ = 0;
};

}  // namespace stressmin
