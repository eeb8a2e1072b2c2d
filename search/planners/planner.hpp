#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "replay/plan/batch.hpp"
#include "search/fuzzer/corpus.hpp"
#include "search/search_state.hpp"
#include "search/summary.hpp"
#include "search/tuning/genetics.hpp"

namespace stressmin {

/// One run, as a planner wants it. It arrives as a filtered random run with a seed of its own.
struct RunRequest {
  strategy::Sampled& sampled() { return std::get<strategy::Sampled>(strategy); }

  RunSpec spec;  // The batch planner fills in its strategy and its indices.
  std::variant<strategy::Sampled, strategy::Path, strategy::Dpor> strategy;
  std::uint64_t least_steps = 0;             // It must not be cut before so many.
  std::size_t position = 0;                  // in the batch
  std::string_view author;                   // the name of the strategy, for the user
  std::shared_ptr<const Scenario> scenario;  // of a generated test
  std::shared_ptr<const Setting> setting;    // in place of the search's own
};

/// What came of one run of the last batch, if anything was seen in it.
struct RunFeedback {
  std::size_t position;  // in the batch
  const RunSpec& spec;
  const Batch& batch;
  std::span<const Feedback> feedback;
  Novelty novelty;
};

/// Which part of a search this process does.
struct Shard {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
};

/// The shape of a generated test is so many threads, with so many calls each.
struct Shape {
  std::uint32_t threads = 2;
  std::uint32_t calls = 1;
};

/// Fitness is the weighted sum of the first three, over the steps to the power of the last.
struct Weights {
  double coverage = 1;
  double warning = 1000;
  double error = 10'000;
  double time = 1;
};

struct TuningOptions {
  Breeding breeding;
  Weights weights;
  std::uint32_t repeats = 5;  // runs for each evaluation
  std::uint32_t generations = 1000;
  bool may_tamper = false;
  std::vector<Declaration> parameters;  // those that are open
};

struct PlannerSettings {
  std::string_view strategy = "auto";
  std::uint64_t seed = 1;
  Shard shard;
  std::optional<std::uint32_t> preemptions;
  std::optional<Shape> shape;
  Setting setting;
  bool keeps_inputs = false;  // All runs have the seed and the picks of the plan that is given.
  std::optional<TuningOptions> tuning;
  bool cuts_tails = false;  // Only time limits the search, so cheaper runs take nothing from it.
  std::uint64_t known_length = 0;  // A run of such a test has ended with this Outcome::length.
  bool stops_at_proof = false;     // `auto` ends once it has covered every schedule.
  /// If there is one, the search goes on from this, and leaves in it what it has come to.
  Corpus* corpus = nullptr;
};

/// The half of a strategy that works between runs: it says what each is to be. The other half is a
/// scheduler. A planner hears of a batch only when all of it is done, and in the order of its runs,
/// so nothing that it does depends on the number of workers.
class Planner {
 public:
  Planner(const SearchState& state, const PlannerSettings& settings)
      : state_(state), random_(mix(settings.seed, settings.shard.index)) {}
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;
  virtual ~Planner() = default;

  /// Sets what the runs of the next batch have in common.
  virtual void begin_batch(Schedule& /*schedule*/) {}

  /// Returns false if it has nothing more for this batch. An empty batch ends the search.
  virtual bool plan_run(RunRequest& request) = 0;

  virtual void learn(const RunFeedback& /*run*/) {}

  /// Says what the runs so far have covered, if it can.
  virtual void add_to(Summary& /*summary*/) const {}

  /// Keeps what a later search is to go on from.
  virtual void store(Corpus& /*corpus*/) const {}

 protected:
  const SearchState& state_;
  Random random_;
};

using PlannerMaker = std::unique_ptr<Planner>(const SearchState&, const PlannerSettings&);

/// Plans the runs of `stressmin tune`.
PlannerMaker make_tuner;

struct NamedStrategy {
  std::string_view name;
  PlannerMaker* make;
};

/// Returns what --strategy offers, the default first.
std::span<const NamedStrategy> all_strategies();

/// The name must be one of those.
const NamedStrategy& strategy_named(std::string_view name);

}  // namespace stressmin
