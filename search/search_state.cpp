#include "search/search_state.hpp"

#include <algorithm>
#include <set>

namespace stressmin {
namespace {

std::uint64_t key_of(auto a, auto b) {
  return static_cast<std::uint64_t>(a) << 32 | static_cast<std::uint64_t>(b);
}

std::uint64_t key_of(Ordering ordering) { return key_of(ordering.at, ordering.until); }

}  // namespace

void SearchState::LearnedFilter::open(LocationId location_id) {
  if (!closed.contains(LocalAccessFilter::bit_of(location_id))) filter.set(location_id, true);
}

void SearchState::LearnedFilter::close(LocationId location_id) {
  closed.insert(LocalAccessFilter::bit_of(location_id));
  filter.set(location_id, false);
}

void SearchState::learn_fact(const Feedback& item, Novelty& novelty) {
  if (const auto* accessed = item.as<feedback::Accessed>()) {
    fine_.open(accessed->location_id);
    coarse_.open(accessed->location_id);
  } else if (const auto* shared = item.as<feedback::Shared>()) {
    fine_.close(shared->location_id);
    if (!shared->is_under_common_lock) coarse_.close(shared->location_id);
  } else if (const auto* conflict = item.as<feedback::Conflict>()) {
    if (!known_pairs_.insert(key_of(conflict->pair.ordering)).second) return;
    conflict_pairs_.push_back(conflict->pair);
    novelty.has_conflict = true;
  } else if (const auto* suspicion = item.as<feedback::Suspicion>()) {
    if (known_suspicions_.insert(key_of(suspicion->ordering)).second)
      suspicions_.push_back(suspicion->ordering);
  } else if (const auto* reached = item.as<feedback::Reached>()) {
    const Novelty::Kind kind = add(reached->behaviour);
    const auto passes = [&](const feedback::Reached& each) {
      return passes_of(each.behaviour.place);
    };
    if (kind > novelty.kind || (kind == novelty.kind && kind != Novelty::Kind::none &&
                                passes(*reached) < passes(novelty.reached))) {
      novelty.kind = kind;
      novelty.reached = *reached;
    }
  } else if (const auto* detected = item.as<feedback::Detected>()) {
    if (detected->kind <= DetectorReport::Kind::race_of_moves) note_gap(kRaces);
  } else if (const auto* method = item.as<feedback::Method>()) {
    if (method->index == methods_.size()) methods_.push_back(*method);
  } else if (const auto* weak = item.as<feedback::Weak>()) {
    if (weakness_ == Weakness::none) note_model_change();
    weakness_ = std::max(weakness_, weak->weakness);
  } else if (const auto* wait = item.as<feedback::WaitLearned>()) {
    if (std::ranges::count(waits_, wait->poll.stack_hash, &Poll::stack_hash) == 0)
      waits_.push_back(wait->poll);
  }
}

Novelty SearchState::learn(std::span<const Feedback> of_one_run) {
  Novelty novelty;
  std::vector<LocationCount> profile;
  for (const Feedback& item : of_one_run) {
    learn_fact(item, novelty);
    if (const auto* count = item.as<feedback::StepCount>()) profile.push_back(count->count);
  }
  if (profile.empty()) return novelty;
  ++profiles_;
  for (const LocationCount& count : profile) passes_[count.location_id] += count.steps;
  profile_ = std::move(profile);
  std::ranges::stable_sort(profile_, {}, &LocationCount::thread);
  threads_ = 1;
  for (std::size_t i = 1; i < profile_.size(); ++i)
    threads_ += profile_[i].thread != profile_[i - 1].thread ? 1 : 0;
  return novelty;
}

void SearchState::fill(SchedulerHints& hints) const {
  hints = {.filter = fine_.filter,
           .coarse_filter = coarse_.filter,
           .behaviours = known_behaviours_,
           .weakness = weakness_};
  for (const LocationCount& count : profile_) {
    if (fine_.filter.is_local(count.location_id)) continue;
    hints.profile.push_back(count);
    if (!coarse_.filter.is_local(count.location_id)) hints.choices += count.steps;
  }
}

void SearchState::fill_conflicts(SchedulerHints& hints) const {
  std::set<LocationId> contended;
  std::set<LocationId> approaches;
  for (const ConflictPair& pair : conflict_pairs_) {
    contended.insert(pair.delayed);
    approaches.insert(pair.ordering.at);
  }
  hints.contended.assign(contended.begin(), contended.end());
  hints.approaches.assign(approaches.begin(), approaches.end());
}

double SearchState::passes_of(LocationId place) const {
  const auto found = passes_.find(place);
  return found == passes_.end()
             ? 0
             : static_cast<double>(found->second) / static_cast<double>(profiles_);
}

Novelty::Kind SearchState::add(Behaviour behaviour) {
  if (!known_behaviours_.add(behaviour.hash())) return Novelty::Kind::none;
  behaviours_.push_back(behaviour);
  const auto [place, rival, context] = behaviour;
  const bool is_new_pair = rival != LocationId::none && pairs_.insert(key_of(rival, place)).second;
  if (is_new_pair) {
    // Two steps at one place have both orders at once.
    const bool has_reverse = pairs_.contains(key_of(place, rival));
    unordered_pairs_ += !has_reverse || place == rival ? 1 : 0;
    pairs_in_both_orders_ += has_reverse ? 1 : 0;
  }
  return places_.insert(place).second ? Novelty::Kind::place
         : is_new_pair                ? Novelty::Kind::pair
                                      : Novelty::Kind::context;
}

Reach SearchState::reach() const {
  return {behaviours_.size(), places_.size(), unordered_pairs_, pairs_in_both_orders_};
}

}  // namespace stressmin
