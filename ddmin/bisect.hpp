#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace stressmin {

/// Some items, by their position in the original list.
using Items = std::vector<std::size_t>;

/// Is offered sets of items to remove, in order of preference. It removes the first set that the
/// failure survives, for good, and says which that was. It may try several at once.
using Remover = std::function<std::optional<std::size_t>(std::span<const Items>)>;

/// Makes one round of delta debugging, as in Figure 2 of the minimizer paper: keep the first half
/// alone, or else the second, or else reduce each half with what is left of the other in place.
/// Returns the items that are left.
Items bisect(const Items& items, const Remover& remove);

/// Repeats `bisect` until no single item can be removed. `give_up` is asked between attempts.
Items minimize_items(std::size_t count, const Remover& remove,
                     const std::function<bool()>& give_up);

}  // namespace stressmin
