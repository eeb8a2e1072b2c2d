#include "ddmin/bisect.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace stressmin {
namespace {

/// How many single removals are offered together, so that they can be tried in parallel.
constexpr std::size_t kSinglesAtOnce = 16;

/// Returns whether any went.
bool remove_singles(Items& items, const Remover& remove) {
  const std::size_t before = items.size();
  for (std::size_t at = 0; at < items.size();) {
    std::vector<Items> offers;
    for (std::size_t i = at; i < std::min(at + kSinglesAtOnce, items.size()); ++i) {
      offers.push_back({items[i]});
    }
    const std::optional<std::size_t> taken = remove(offers);
    at += taken.value_or(offers.size());
    if (taken) items.erase(items.begin() + static_cast<std::ptrdiff_t>(at));
  }
  return items.size() < before;
}

}  // namespace

Items bisect(const Items& items, const Remover& remove) {
  if (items.size() <= 1) return items;
  const auto middle = items.begin() + static_cast<std::ptrdiff_t>(items.size() / 2);
  const std::array offers = {Items(middle, items.end()), Items(items.begin(), middle)};
  if (const std::optional<std::size_t> taken = remove(offers))
    return bisect(offers[1 - *taken], remove);
  Items left = bisect(offers[1], remove);
  const Items right = bisect(offers[0], remove);
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Items minimize_items(std::size_t count, const Remover& remove,
                     const std::function<bool()>& give_up) {
  const Remover unless_given_up = [&](std::span<const Items> offers) {
    return give_up() ? std::nullopt : remove(offers);
  };
  Items items(count);
  std::iota(items.begin(), items.end(), 0);
  for (;;) {
    const std::size_t before = items.size();
    items = bisect(items, unless_given_up);
    if (items.size() == before && !remove_singles(items, unless_given_up)) return items;
  }
}

}  // namespace stressmin
