#include "explore/search_state.hpp"

#include <algorithm>
#include <set>

namespace stressmin {
namespace {

/// A search of days must not fill the memory. Beyond this, no behaviour counts as new.
constexpr std::size_t kMostBehaviours = 4'000'000;

std::uint64_t key_of(auto a, auto b) {
  return static_cast<std::uint64_t>(a) << 32 | static_cast<std::uint64_t>(b);
}

std::uint64_t key_of(Ordering ordering) { return key_of(ordering.at, ordering.until); }

}  // namespace

void Knowledge::Sifter::open(Spot spot) {
  if (!closed.contains(Sieve::bit_of(spot))) sieve.set(spot, true);
}

void Knowledge::Sifter::close(Spot spot) {
  closed.insert(Sieve::bit_of(spot));
  sieve.set(spot, false);
}

void Knowledge::learn_fact(const Sighting& sighting, Novelty& novelty) {
  if (const auto* accessed = sighting.as<feedback::Accessed>()) {
    fine_.open(accessed->spot);
    coarse_.open(accessed->spot);
  } else if (const auto* shared = sighting.as<feedback::Shared>()) {
    fine_.close(shared->spot);
    if (!shared->is_under_common_lock) coarse_.close(shared->spot);
  } else if (const auto* conflict = sighting.as<feedback::Conflict>()) {
    if (!known_leads_.insert(key_of(conflict->lead.ordering)).second) return;
    leads_.push_back(conflict->lead);
    novelty.pair = true;
  } else if (const auto* suspicion = sighting.as<feedback::Suspicion>()) {
    if (known_suspicions_.insert(key_of(suspicion->ordering)).second)
      suspicions_.push_back(suspicion->ordering);
  } else if (const auto* read = sighting.as<feedback::ReadsFrom>()) {
    readers_.insert(read->reader);
    novelty.pair |= pairs_.insert(key_of(read->writer, read->reader)).second;
  } else if (const auto* behaviour = sighting.as<feedback::Behaviour>()) {
    novelty.behaviour =
        behaviours_.size() < kMostBehaviours && behaviours_.insert(behaviour->hash).second;
  } else if (const auto* method = sighting.as<feedback::Method>()) {
    if (method->index == methods_.size()) methods_.push_back(*method);
  } else if (const auto* wait = sighting.as<feedback::WaitLearned>()) {
    if (std::ranges::count(waits_, wait->poll.site, &Poll::site) == 0) waits_.push_back(wait->poll);
  }
}

Novelty Knowledge::learn(std::span<const Sighting> of_one_run) {
  Novelty novelty;
  std::vector<Tally> profile;
  for (const Sighting& sighting : of_one_run) {
    learn_fact(sighting, novelty);
    if (const auto* count = sighting.as<feedback::StepCount>()) profile.push_back(count->tally);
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
    approaches.insert(lead.ordering.at);
  }
  lore.contended.assign(contended.begin(), contended.end());
  lore.approaches.assign(approaches.begin(), approaches.end());
}

bool Knowledge::promises_new_pair(const Lead& lead) const {
  const Spot overtaking = lead.ordering.until;
  if (readers_.contains(lead.delayed)) return !pairs_.contains(key_of(overtaking, lead.delayed));
  return readers_.contains(overtaking) && !pairs_.contains(key_of(Spot::none, overtaking));
}

}  // namespace stressmin
