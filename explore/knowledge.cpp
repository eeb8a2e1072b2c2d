#include "explore/knowledge.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace stressmin {
namespace {

/// A search of days must not fill the memory. Beyond this, no behaviour counts as new.
constexpr std::size_t kMostBehaviours = 4'000'000;

std::uint64_t key_of(auto a, auto b) {
  return static_cast<std::uint64_t>(a) << 32 | static_cast<std::uint64_t>(b);
}

}  // namespace

void Knowledge::Sifter::open(Spot spot) {
  if (!closed.contains(Sieve::bit_of(spot))) sieve.set(spot, true);
}

void Knowledge::Sifter::close(Spot spot) {
  closed.insert(Sieve::bit_of(spot));
  sieve.set(spot, false);
}

Novelty Knowledge::learn(std::span<const Sighting> of_one_run) {
  Novelty novelty;
  std::vector<Tally> profile;
  for (const auto& [kind, a, b, key, run] : of_one_run) {
    switch (kind) {
      case Sighting::Kind::touched:
        fine_.open(Spot{a});
        coarse_.open(Spot{a});
        break;
      case Sighting::Kind::shared:
        fine_.close(Spot{a});
        if (b == 0) coarse_.close(Spot{a});
        break;
      case Sighting::Kind::conflict:
        if (!known_leads_.insert(key_of(a, b)).second) break;
        leads_.push_back({{a, b}, Spot{static_cast<std::uint32_t>(key)}});
        novelty.pair = true;
        break;
      case Sighting::Kind::suspicion:
        if (known_suspicions_.insert(key_of(a, b)).second) suspicions_.push_back({a, b});
        break;
      case Sighting::Kind::reads_from:
        readers_.insert(Spot{b});
        novelty.pair |= pairs_.insert(key_of(a, b)).second;
        break;
      case Sighting::Kind::behaviour:
        novelty.behaviour = behaviours_.size() < kMostBehaviours && behaviours_.insert(key).second;
        break;
      case Sighting::Kind::tally: profile.push_back({ThreadKey{key}, Spot{a}, b}); break;
      case Sighting::Kind::method:
        if (a == methods_.size()) methods_.push_back({kind, a, b, key});
        break;
      case Sighting::Kind::wait:
        if (const auto poll = std::bit_cast<Poll>(key);
            std::ranges::count(waits_, poll.site, &Poll::site) == 0)
          waits_.push_back(poll);
        break;
      default: break;
    }
  }
  if (profile.empty()) return novelty;
  profile_ = std::move(profile);
  std::ranges::stable_sort(profile_, {}, &Tally::thread);
  threads_ = 1;
  for (std::size_t i = 1; i < profile_.size(); ++i)
    threads_ += profile_[i].thread != profile_[i - 1].thread ? 1 : 0;
  return novelty;
}

void Knowledge::teach(Lore& lore) const {
  lore = {.sieve = fine_.sieve, .coarse_sieve = coarse_.sieve};
  for (const Tally& tally : profile_) {
    if (fine_.sieve.lets_through(tally.spot)) continue;
    lore.profile.push_back(tally);
    if (!coarse_.sieve.lets_through(tally.spot)) lore.choices += tally.steps;
  }
}

void Knowledge::teach_conflicts(Lore& lore) const {
  std::set<Spot> contended;
  std::set<Spot> approaches;
  for (const Lead& lead : leads_) {
    contended.insert(lead.delayed);
    approaches.insert(Ordering(lead.ordering).at);
  }
  lore.contended.assign(contended.begin(), contended.end());
  lore.approaches.assign(approaches.begin(), approaches.end());
}

bool Knowledge::promises_new_pair(const Lead& lead) const {
  const Spot overtaking = Ordering(lead.ordering).until;
  if (readers_.contains(lead.delayed)) return !pairs_.contains(key_of(overtaking, lead.delayed));
  return readers_.contains(overtaking) && !pairs_.contains(key_of(Spot::none, overtaking));
}

}  // namespace stressmin
