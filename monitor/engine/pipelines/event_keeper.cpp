#include "monitor/engine/pipelines/event_keeper.hpp"

#include <algorithm>

namespace stressmin {

bool EventKeeper::keeps(std::uint64_t number, const Operation& pending) {
  constexpr std::uint32_t kChangesKept = 2;
  constexpr std::uint64_t kEventsAfterAChange = 4;
  for (; !spans_.empty() && spans_.front().begin <= number; spans_ = spans_.subspan(1))
    kept_until_ = std::max(kept_until_, spans_.front().end);
  const EventKind kind = pending.kind;
  if (number >= kept_->since && (kind == EventKind::write || kind == EventKind::atomic_store ||
                                 kind == EventKind::atomic_update || kind == EventKind::free)) {
    const auto found = std::ranges::find(kept_->addresses, pending.address);
    if (found != kept_->addresses.end() &&
        changes_[static_cast<std::size_t>(found - kept_->addresses.begin())]++ < kChangesKept)
      kept_until_ = std::max(kept_until_, number + kEventsAfterAChange);
  }
  return number < kept_until_;
}

std::uint64_t EventKeeper::next_edge(std::uint64_t number) const {
  std::uint64_t edge = spans_.empty() ? kUnlimited : spans_.front().begin;
  if (number < kept_until_) edge = std::min(edge, kept_until_);
  return kept_->addresses.empty() ? edge : std::min(edge, kept_->since);
}

void EventKeeper::keep_ending(std::uint64_t number) {
  constexpr std::uint64_t kEventsOfAnEnding = 4096;
  constexpr std::uint64_t kMostForEndings = 1 << 18;
  const std::uint64_t end = number + kEventsOfAnEnding;
  if (end <= kept_until_ || kept_for_endings_ > kMostForEndings) return;
  kept_for_endings_ += end - std::max(kept_until_, number);
  kept_until_ = end;
}

}  // namespace stressmin
