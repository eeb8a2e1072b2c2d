// The fuzzer, after Wolff, Shi, Duck, Mathur and Roychoudhury, "Greybox Fuzzing for Concurrency
// Testing". A run is a sampler, its seeds, and a list of deviations, most of which are holds. It is
// a published sampler's alone, or has a new list, or is made from a run of the corpus. That keeps
// each run that has shown a new behaviour.

#include <algorithm>
#include <array>
#include <cmath>

#include "search/constants.hpp"
#include "search/fuzzer/mutations.hpp"
#include "search/planners/planner.hpp"

namespace stressmin {
namespace {

/// The first two never pass over all threads.
constexpr auto kSeedingStrategies =
    std::to_array<std::string_view>({"random", "pct", "pos", "urw"});

class Fuzzer final : public Planner {
 public:
  Fuzzer(const SearchState& state, PlannerSettings settings, bool has_corpus)
      : Planner(state, settings), has_corpus_(has_corpus) {
    for (const std::string_view name : kSeedingStrategies) {
      settings.seed = random_.bits();
      samplers_.push_back(strategy_named(name).make(state, settings));
    }
    if (settings.corpus == nullptr) return;
    runs_ = settings.corpus->runs;
    last_novelty_ = settings.corpus->runs_to_last_novelty;
    for (const CorpusEntry& entry : settings.corpus->entries) {
      corpus_.add(entry, random_);
      note(entry.reached);
    }
  }

  void begin_batch(Schedule& /*schedule*/) override { holds_.update(); }

  bool plan_run(RunRequest& request) override {
    ++runs_;
    holds_.change_manner();
    request.spec.is_watched = has_corpus_ && is_worth_watching();
    // The first run of a search has to be one whose steps are worth counting.
    const bool can_derive = has_corpus_ && !corpus_.empty() &&
                            runs_ > fuzzing::kRunsBeforeMutations && state_.has_profile();
    if (can_derive && random_.one_in(fuzzing::kRunsPerMutation)) {
      request.author = "feedback";
      corpus_.take_turn(random_, [&](const CorpusEntry& parent) { derive(parent, request); });
    } else if (has_sleepers_ && !state_.behaviours().empty() &&
               random_.one_in(fuzzing::kOddsOfTheUnusual)) {
      request.author = "hold";
      request.spec.stalls = true;
      delay_one_thread(request.sampled());
    } else if (holds_.orderings() > 0 &&
               !(has_corpus_ && random_.one_in(fuzzing::kRunsPerSample))) {
      request.author = "hold";
      draw_list(request.sampled());
    } else {
      sample(request);
    }
    return true;
  }

  void learn(const RunFeedback& run) override {
    if (!has_corpus_ || run.novelty.kind == Novelty::Kind::none) return;
    last_novelty_ = runs_;
    for (const Feedback& item : run.feedback) {
      if (const auto* reached = item.as<feedback::Reached>()) note(*reached);
    }
    const auto& sampled = std::get<RunSpec::Sampled>(run.spec.strategy);
    const std::span deviations = sampled.deviations.of(run.batch.deviations);
    const std::span places = sampled.places.of(run.batch.places);
    corpus_.add(
        {run.spec.seed,
         run.spec.input_seed != 0 ? run.spec.input_seed : run.spec.seed,
         run.spec.filters_accesses,
         {sampled.sampler, {deviations.begin(), deviations.end()}, {places.begin(), places.end()}},
         run.novelty.reached,
         weight_of(run.novelty),
         run.novelty.kind >= Novelty::Kind::pair && run.spec.analysis_level == AnalysisLevel::none},
        random_);
    if (corpus_.slots().size() > fuzzing::kLargestCorpus) corpus_.keep(fuzzing::kLargestCorpus / 2);
  }

  void store(Corpus& corpus) const override {
    corpus.entries.clear();
    for (const auto& slot : corpus_.slots()) corpus.entries.push_back(slot.item);
  }

 private:
  void note(const feedback::Reached& reached) {
    mutator_.note_open_choices(reached.open_choices);
    has_sleepers_ |= reached.has_sleeper;
  }

  /// What has taken many runs to come about is rare, and so is what happens at a rare place.
  [[nodiscard]] double weight_of(const Novelty& novelty) const {
    const Behaviour& behaviour = novelty.reached.behaviour;
    double weight = std::sqrt(static_cast<double>(runs_)) *
                    holds_.rarity_of({behaviour.place, behaviour.rival});
    for (const Novelty::Kind kind : {Novelty::Kind::pair, Novelty::Kind::place})
      weight *= novelty.kind >= kind ? fuzzing::kWeightOfAKind : 1;
    return weight;
  }

  /// A watched run takes no choice by a leaf. That is wasted once nothing new comes any more.
  [[nodiscard]] bool is_worth_watching() const {
    return runs_ <= fuzzing::kPatience * (last_novelty_ + 1) || runs_ % fuzzing::kPatience == 0;
  }

  bool can_afford_scans() {
    const auto is_among_the_few = [&] {
      return random_.below(state_.threads()) < fuzzing::kFewThreads;
    };
    return state_.has_profile() && is_among_the_few() && is_among_the_few();
  }

  void sample(RunRequest& request) {
    const std::size_t sampler = samples_++ % (can_afford_scans() ? kSeedingStrategies.size() : 2);
    request.author = kSeedingStrategies.at(sampler);
    samplers_[sampler]->plan_run(request);
    if (!request.spec.filters_accesses) request.spec.filters_accesses = random_.one_in(2);
  }

  /// Under `pct` the others stand still until a hold, which one that is late in its thread needs.
  Sampler draw_sampler() {
    if (random_.one_in(2)) return Sampler::pct;
    return random_.one_in(fuzzing::kOddsOfTheUnusual) && can_afford_scans() ? Sampler::pos
                                                                            : Sampler::random;
  }

  void draw_list(strategy::Sampled& schedule) {
    schedule.sampler = draw_sampler();
    const auto most = static_cast<std::uint32_t>(
        std::min<std::size_t>(fuzzing::kHoldsOfAList, holds_.orderings()));
    for (std::uint32_t left = random_.one_in(2) ? most : 1 + random_.of_any_size(most - 1);
         left > 0; --left)
      schedule.deviations.emplace_back(holds_.next());
  }

  /// What a sleep keeps apart need not show as a conflict: the first thread may have ended before
  /// the sleeper wakes, or they may meet only in the kernel. So this hold is at any known place.
  void delay_one_thread(strategy::Sampled& schedule) {
    schedule.sampler = draw_sampler();
    const LocationId place = random_.any_of(state_.behaviours()).place;
    const auto passes = static_cast<std::uint32_t>(state_.passes_of(place));
    schedule.deviations.emplace_back(
        Hold{{.at = place, .arrivals_to_skip = random_.of_any_size(std::max(passes, 1U) - 1)}});
  }

  /// With the seed of its parent, a run is the same up to its first new deviation.
  void derive(const CorpusEntry& parent, RunRequest& request) {
    RunSpec& spec = request.spec;
    request.sampled() = parent.schedule;
    request.least_steps = parent.reached.step;
    // The analyses have yet to see the conflicts of what is new.
    if (parent.uses == 0 && parent.has_new_steps)
      spec.analysis_level = std::max(spec.analysis_level, AnalysisLevel::learn);
    const bool keeps_seed = !random_.one_in(fuzzing::kOddsOfTheUnusual);
    if (keeps_seed) {
      spec.seed = parent.seed;
      spec.filters_accesses = parent.filters_accesses;
    } else {
      request.sampled().sampler = draw_sampler();
    }
    if (keeps_seed || random_.one_in(2)) spec.input_seed = parent.input_seed;
    for (bool is_due = keeps_seed || random_.one_in(2); is_due; is_due = random_.one_in(3))
      mutator_.mutate(request.sampled().deviations, parent.reached);
  }

  bool has_corpus_;
  bool has_sleepers_ = false;
  std::vector<std::unique_ptr<Planner>> samplers_;
  HoldMaker holds_{state_, random_};
  ListMutator mutator_{holds_, random_};
  Rota<CorpusEntry> corpus_;
  std::uint64_t runs_ = 0;          // with those of earlier searches
  std::uint64_t last_novelty_ = 0;  // `runs_` at that time
  std::uint64_t samples_ = 0;
};

}  // namespace

std::unique_ptr<Planner> make_fuzzer(const SearchState& state, const PlannerSettings& settings) {
  return std::make_unique<Fuzzer>(state, settings, true);
}

std::unique_ptr<Planner> make_hold_planner(const SearchState& state,
                                           const PlannerSettings& settings) {
  return std::make_unique<Fuzzer>(state, settings, false);
}

}  // namespace stressmin
