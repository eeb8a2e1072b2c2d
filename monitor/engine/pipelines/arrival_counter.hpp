#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "replay/operation.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// Counts how often each thread of a recorded run comes to some places.
class ArrivalCounter {
 public:
  ArrivalCounter() = default;
  /// The places must be sorted.
  explicit ArrivalCounter(std::span<const LocationId> places)
      : places_(places), visits_(places.size()) {}

  [[nodiscard]] std::span<const LocationId> places() const { return places_; }
  [[nodiscard]] const std::vector<Visits>& visits() const { return visits_; }

  void add_thread(ThreadIndex thread) {
    arrivals_.resize((thread + std::size_t{1}) * places_.size());
  }

  void note(ThreadIndex thread, const Operation& pending, std::uint64_t step) {
    const std::size_t place = index_of(pending);
    if (place == places_.size()) return;
    ++arrivals_[thread * places_.size() + place];
    Visits& visits = visits_[place];
    if (visits.count++ == 0) visits.first = step;
    visits.last = step;
  }

  /// Returns 0 if the place is not counted.
  [[nodiscard]] std::uint64_t arrivals_of(ThreadIndex thread, const Operation& pending) const {
    const std::size_t place = index_of(pending);
    return place == places_.size() ? 0 : arrivals_[thread * places_.size() + place];
  }

 private:
  [[nodiscard]] std::size_t index_of(const Operation& operation) const {
    const LocationId place = location_of(operation.stack_hash, operation.instruction);
    const auto found = std::ranges::lower_bound(places_, place);
    return found != places_.end() && *found == place
               ? static_cast<std::size_t>(found - places_.begin())
               : places_.size();
  }

  std::span<const LocationId> places_;
  std::vector<Visits> visits_;
  std::vector<std::uint64_t> arrivals_;  // by thread, and then by place
};

}  // namespace stressmin
