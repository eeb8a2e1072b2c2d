#pragma once

#include "ddmin/reducer.hpp"

namespace stressmin {

/// Makes batches of runs that are serial but for a few holds at the reducer's suspects. Each is a
/// function of its Try and of the best run.
class HoldBatches {
 public:
  struct Try {
    enum class Kind : std::uint8_t {
      chain,      // One of its holds is at the place. Try 0 holds the first thread to arrive there.
      ending,     // It repeats the last preemptions before the point of no return, by their places.
      alone,      // It has one hold of the best run, while the threads take turns in any order.
      scattered,  // It holds threads again and again at some of the places.
    };

    Kind kind = Kind::chain;
    std::uint32_t holds = 0;
    std::size_t place = 0;  // The one after the last stands for any step.
    /// Its runs end soon after their holds begin. Most failures that come at once have a small form
    /// too, and for that a hundred short runs are worth more than one long one.
    bool is_short = false;
    std::uint64_t number = 0;  // The later tries allow longer runs.
  };

  struct Priced {
    Batch batch;
    std::uint64_t work;  // that it is expected to take
  };

  explicit HoldBatches(Reducer& reducer);

  [[nodiscard]] std::size_t places() const { return places_.size(); }
  /// Returns whether a run may fail long before the end of the test.
  [[nodiscard]] bool may_fail_at_once() const;

  [[nodiscard]] Priced make(const Try& wanted) const;

 private:
  /// Where the holds of a batch lie.
  struct Frame {
    Lead lead;
    std::uint32_t span = kLongSpan;
    bool is_short = false;
  };

  [[nodiscard]] Frame draw_frame(const Try& wanted, const Visits& visits, Random& random) const;
  [[nodiscard]] Lead beginning_of_best(std::uint64_t preemptions, Random& random) const;
  [[nodiscard]] Visits visits_of(LocationId at) const;
  [[nodiscard]] HoldPoint point_in(const Frame& frame, LocationId at) const;
  [[nodiscard]] Schedule chain(const Try& wanted, Frame& frame, Random& random) const;
  [[nodiscard]] Schedule ending(const Try& wanted, Frame& frame, Random& random) const;
  [[nodiscard]] Schedule alone(Random& random) const;
  [[nodiscard]] Schedule scattered(const Try& wanted, Frame& frame, Random& random) const;

  Reducer& reducer_;
  const Run& best_;
  const std::vector<Suspects::Place>& places_;
};

/// Returns whether the best run fails well before a serial one would end.
bool fails_early(const Reducer& reducer);

}  // namespace stressmin
