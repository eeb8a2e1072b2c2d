#pragma once

#include <compare>
#include <variant>
#include <vector>

#include "replay/plan/constraint.hpp"
#include "replay/plan/dpor.hpp"
#include "replay/plan/guide.hpp"
#include "replay/plan/hints.hpp"
#include "replay/plan/hold.hpp"
#include "replay/plan/noise.hpp"

namespace stressmin {

inline constexpr std::uint32_t kDefaultLookahead = 5;

/// The schedulers with which a search draws independent runs.
enum class Sampler : std::uint8_t { random, pct, pos, urw, noise };

/// At the choice with this number, an exhaustive search takes this option instead of option 0.
struct Decision {
  std::uint32_t choice = 0;
  std::uint32_t option = 0;
};

/// A place at which a thread may be held, with a bound on the arrivals there that are worth a try.
struct HoldPoint {
  LocationId at = LocationId::none;  // any step, if there is none
  std::uint32_t arrivals = 0;

  auto operator<=>(const HoldPoint&) const = default;
};

/// This bounds the steps between two holds, and those that a held thread sits out while others
/// wait.
inline constexpr std::uint32_t kLongSpan = 1 << 14;

/// An unbroken stretch of one thread's steps.
struct Turn {
  ThreadKey thread = ThreadKey::main;
  std::uint32_t steps = 0;  // 0 if it goes on until it gives way
};

/// Each of these selects a scheduler, and holds what that scheduler has to be told.
namespace strategy {

/// Draws a run at random, but for the deviations.
struct Sampled {
  Sampler sampler = Sampler::random;
  std::vector<Deviation> deviations;
  std::vector<LocationId> places;  // The uniform walk counts only the steps at these, if any.
};

/// Makes one run of an exhaustive search: the default schedule, except at the decisions.
struct Path {
  std::vector<Decision> decisions;
  std::uint32_t preemption_bound = 0;
};

/// Makes one run of a search with partial-order reduction, and reports the races among its steps
/// from `first_new_step` on.
struct Dpor {
  std::vector<Directive> directives;  // sorted by step
  std::uint32_t first_new_step = 0;
};

/// Preempts so many times, at random among the first `steps` steps or at the known stops.
struct Sparse {
  std::uint32_t preemptions = 0;
  std::uint32_t steps = 0;
  std::uint32_t synchronizations = 0;  // among those steps
  std::vector<LocationId> known_stops;
};

/// Runs each call whole: in the given order, and then in one that the seed chooses.
struct Serial {
  Guide order;
};

/// Follows the guide as closely as the program allows, but strays from it about `detours` times.
struct Guided {
  Guide guide;
  std::uint32_t lookahead = kDefaultLookahead;
  std::uint32_t detours = 0;
};

/// Makes these choices, and leaves all else to the default schedule.
struct Exact {
  std::vector<Choice> choices;
};

/// Makes these calls of a generated test one by one, and no others.
struct Ordered {
  std::vector<CallTag> calls;
};

/// Runs serially, but holds a thread `count` times, one of them at the first point.
struct Hold {
  std::vector<HoldPoint> points;
  std::uint32_t count = 0;
  std::uint32_t tail = 0;  // The run is left so many steps after the last hold, unless this is 0.
  std::uint32_t span = kLongSpan;  // No delay has more steps.
  bool is_in_order = false;        // The holds are at the first points, one after the other.
};

/// Runs serially, but holds threads at these points again and again, up to `count` times in all.
struct Scattered {
  std::vector<HoldPoint> points;
  std::uint32_t count = 0;
  std::uint32_t span = kLongSpan;
};

/// Takes these turns with a few random changes, and interrupts no more than so many of them.
struct Mutated {
  std::vector<Turn> turns;
  std::uint32_t interruptions = 0;
};

}  // namespace strategy

using Strategy = std::variant<strategy::Sampled, strategy::Path, strategy::Sparse, strategy::Serial,
                              strategy::Guided, strategy::Exact, strategy::Ordered, strategy::Hold,
                              strategy::Scattered, strategy::Mutated, strategy::Dpor>;

/// The beginning of an earlier run, which a schedule repeats before its strategy takes over. The
/// runs of a batch can start from a checkpoint at its end.
struct Lead {
  std::vector<Choice> choices;
  std::uint64_t steps = 0;
};

/// How the choices of one run are made.
struct Schedule {
  /// Returns null if the strategy is another one.
  template <class Type>
  [[nodiscard]] const Type* as() const {
    return std::get_if<Type>(&strategy);
  }

  [[nodiscard]] bool is_exhaustive() const {
    return as<strategy::Path>() != nullptr || as<strategy::Dpor>() != nullptr;
  }

  Strategy strategy;
  std::uint64_t seed = 0;
  std::uint64_t variant = 0;  // the run's number within its batch
  SchedulerHints hints;
  bool filters_accesses =
      false;  // The scheduler spends no choices on the accesses that the hints call local.
  bool is_watched = false;  // The run tells of each behaviour that the hints do not have.
  Noise noise;              // for the noise sampler
  std::vector<Constraint> constraints;
  std::vector<Hold> holds;  // beside any that the strategy draws
  Lead lead;
};

/// Returns the schedule that repeats the run.
Schedule exact_schedule(const Run& run);

/// Returns the schedule that best leads a changed test or program along the run.
Schedule schedule_along(const Run& run);

/// Returns the strategy with this many preemptions, for runs about as long as `model`.
strategy::Sparse sparse_strategy(const Run& model, std::uint32_t preemptions);

}  // namespace stressmin
