#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "trace/choice.hpp"
#include "trace/identity.hpp"

namespace stressmin {

/// A choice of a run, other than which thread runs next. Its options are numbered, and option 0 is
/// what the default schedule takes. So a scheduler that knows nothing of a kind of choice can still
/// take the default, draw an option at random, or try all of them.
struct OpenChoice {
  enum class Kind : std::uint8_t {
    waiter,    // Option i wakes `waiters[i]`. The first has waited longest.
    spurious,  // Option 1 makes the step wake or fail spuriously.
    pick,      // Option i adds i to the value that the seed gives, modulo the bound.
    weak,      // Option i gives an atomic access the lag `lags[i]`.
  };

  Kind kind = Kind::waiter;
  std::uint32_t options = 0;
  std::span<const ThreadIndex> waiters;
  std::span<const std::uint8_t> lags;
  StackHash place = StackHash::any;  // of that access
};

/// What an exhaustive search pays for leaving the default at a choice.
enum class Price : std::uint8_t { nothing, preemption, pick, weak_choice };

constexpr Price price_of(OpenChoice::Kind kind) {
  switch (kind) {
    case OpenChoice::Kind::waiter: return Price::nothing;
    case OpenChoice::Kind::spurious: return Price::preemption;
    case OpenChoice::Kind::pick: return Price::pick;
    case OpenChoice::Kind::weak: return Price::weak_choice;
  }
  return Price::nothing;
}

/// Returns how a trace stores the choice. A pick is stored in the scenario instead.
constexpr std::optional<Choice::Kind> stored_kind_of(OpenChoice::Kind kind) {
  switch (kind) {
    case OpenChoice::Kind::waiter: return Choice::Kind::waiter;
    case OpenChoice::Kind::spurious: return Choice::Kind::spurious;
    case OpenChoice::Kind::weak: return Choice::Kind::weak;
    case OpenChoice::Kind::pick: break;
  }
  return std::nullopt;
}

/// Returns the option that wakes `thread`, or the default if that is not among the waiters.
inline std::uint32_t option_waking(const OpenChoice& choice, ThreadIndex thread) {
  const auto found = std::ranges::find(choice.waiters, thread);
  return found == choice.waiters.end() ? 0
                                       : static_cast<std::uint32_t>(found - choice.waiters.begin());
}

/// Returns the option with the lag that comes closest to this one from below, or else from above.
inline std::uint32_t option_lagging(const OpenChoice& choice, std::uint64_t lag) {
  if (lag == 0) return 0;
  const auto above = std::ranges::upper_bound(choice.lags, lag);
  return static_cast<std::uint32_t>(std::max<std::ptrdiff_t>(above - choice.lags.begin() - 1, 1));
}

/// Draws any waiter, and makes one step in `spurious_odds` spurious, or none if that is 0. A pick
/// keeps its value, which is random already, and an atomic its newest.
inline std::uint32_t draw_option(const OpenChoice& choice, Random& random,
                                 std::uint32_t spurious_odds) {
  if (choice.kind == OpenChoice::Kind::pick || choice.kind == OpenChoice::Kind::weak) return 0;
  if (choice.kind != OpenChoice::Kind::spurious) return random.below(choice.options);
  return spurious_odds != 0 && random.one_in(spurious_odds) ? 1 : 0;
}

}  // namespace stressmin
