// `stressmin tune`: the genetic algorithm of the noise paper's section 5.4, over the noise settings
// that the user has left open and the test's own parameters.
//
// Five runs say little about rare failures, so the fittest of the last generation may only have
// been lucky. The result is the individual that has done best over all of its evaluations, where
// one with few of them counts for less.

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <unordered_set>

#include "search/planners/planner.hpp"

namespace stressmin {
namespace {

/// An individual's mean fitness is taken as if it had this many more evaluations with none.
constexpr double kDoubt = 3;

constexpr std::int64_t kStrongestTried = 100;

enum NoiseGene : std::uint8_t {
  kPlacement,
  kSeeding,
  kHalts,
  kTampers,
  kFrequency,
  kStrength,
  kIsRandom,
  kNoiseGenes
};

class Tuner final : public Planner {
 public:
  Tuner(const SearchState& state, const PlannerSettings& settings)
      : Planner(state, settings), given_(settings.setting), options_(*settings.tuning) {
    genes_ = {{0, kPlacementNames.size() - 1},
              {0, kSeedingNames.size() - 2},
              {0, 1},
              {0, options_.may_tamper ? 1 : 0},
              {0, kHighestFrequency, true},
              {1, kStrongestTried, true},
              {0, 1}};
    for (const Declaration& parameter : options_.parameters)
      genes_.push_back({parameter.least, parameter.most, true});
    while (population_.size() < options_.breeding.population)
      population_.push_back(random_genome());
    begin_generation();
  }

  void begin_batch(Schedule& schedule) override {
    state_.fill_conflicts(schedule.hints);
    batch_first_ = planned_;
    if (planned_ < population_.size() * options_.repeats) return;
    const std::vector<double> fitness = record_generation(records_, tuning_);
    population_ = breed(population_, fitness, genes_, options_.breeding, random_);
    begin_generation();
  }

  bool plan_run(RunRequest& request) override {
    if (planned_ == population_.size() * options_.repeats ||
        tuning_.generations.size() == options_.generations)
      return false;
    request.sampled().sampler = Sampler::noise;
    request.spec.filters_accesses = false;
    request.setting = evaluations_[planned_++ / options_.repeats].setting;
    return true;
  }

  void learn(const RunFeedback& run) override {
    Evaluation& evaluation = evaluations_[(batch_first_ + run.position) / options_.repeats];
    for (const Feedback& item : run.feedback) {
      if (const auto* task = item.as<feedback::TaskCovered>()) {
        evaluation.coverage += evaluation.seen.insert(task->identity).second ? task->weight : 0;
      } else if (const auto* warning = item.as<feedback::RaceWarning>()) {
        evaluation.warnings += evaluation.seen.insert(warning->identity).second ? 1 : 0;
      } else if (item.as<feedback::Failed>() != nullptr) {
        ++evaluation.failures;
      } else if (const auto* length = item.as<feedback::Length>()) {
        evaluation.steps += length->steps;
        ++evaluation.runs;
      }
    }
  }

  void add_to(Summary& summary) const override {
    summary.tuning = tuning_;
    // A generation that the search has ended in counts if it is whole, or the only one.
    if ((tuning_.generations.empty() ? evaluations_.front() : evaluations_.back()).runs <
        options_.repeats)
      return;
    std::map<Genome, Record> records = records_;
    record_generation(records, *summary.tuning);
  }

 private:
  /// One evaluation of one individual.
  struct Evaluation {
    std::shared_ptr<const Setting> setting;
    std::unordered_set<std::uint64_t> seen;
    std::uint64_t coverage = 0;
    std::uint64_t warnings = 0;
    std::uint64_t failures = 0;
    std::uint64_t steps = 0;
    std::uint64_t runs = 0;
  };

  /// All evaluations of one individual.
  struct Record {
    double fitness = 0;
    std::uint64_t evaluations = 0;
    std::uint64_t failures = 0;

    [[nodiscard]] double merit() const {
      return fitness / (static_cast<double>(evaluations) + kDoubt);
    }
  };

  Genome random_genome() {
    const Noise noise = Noise::at_random(random_, options_.may_tamper);
    const SetOf<Seeding> seedings = noise.general.seedings;
    Genome genome = {std::countr_zero(noise.placements.bits),
                     seedings.has(Seeding::inverse) ? static_cast<int>(Seeding::inverse)
                                                    : std::countr_zero(seedings.bits),
                     seedings.has(Seeding::halt_one_thread) ? 1 : 0,
                     seedings.has(Seeding::timeout_tamper) ? 1 : 0,
                     *noise.general.frequency,
                     *noise.general.strength,
                     *noise.general.has_random_strength ? 1 : 0};
    for (const Gene& gene : std::span(genes_).subspan(kNoiseGenes)) {
      genome.push_back(gene.least +
                       static_cast<std::int64_t>(random_.bits() % static_cast<std::uint64_t>(
                                                                      gene.most - gene.least + 1)));
    }
    return genome;
  }

  [[nodiscard]] Setting setting_of(const Genome& genome) const {
    Noise noise{SetOf<Placement>::only(static_cast<Placement>(genome[kPlacement]))};
    noise.general = {SetOf<Seeding>::only(static_cast<Seeding>(genome[kSeeding])),
                     genome[kFrequency], genome[kStrength], genome[kIsRandom] != 0};
    if (noise.general.seedings.has(Seeding::inverse)) noise.general.seedings.add(Seeding::mixed);
    if (genome[kHalts] != 0) noise.general.seedings.add(Seeding::halt_one_thread);
    if (genome[kTampers] != 0) noise.general.seedings.add(Seeding::timeout_tamper);
    Setting setting = given_;
    setting.noise.inherit(noise);
    for (std::size_t i = 0; i < options_.parameters.size(); ++i) {
      setting.parameters.push_back(
          {options_.parameters[i].name, static_cast<int>(genome[kNoiseGenes + i])});
    }
    return setting;
  }

  void begin_generation() {
    evaluations_.clear();
    for (const Genome& genome : population_)
      evaluations_.push_back({std::make_shared<const Setting>(setting_of(genome))});
    planned_ = batch_first_ = 0;
  }

  /// Computes the fitness of section 5.5.1, with steps in place of time.
  [[nodiscard]] double fitness_of(const Evaluation& evaluation) const {
    const Weights& weights = options_.weights;
    const double gain = weights.coverage * static_cast<double>(evaluation.coverage) +
                        weights.warning * static_cast<double>(evaluation.warnings) +
                        weights.error * static_cast<double>(evaluation.failures);
    return gain / std::pow(static_cast<double>(std::max<std::uint64_t>(evaluation.steps, 1)),
                           weights.time);
  }

  std::vector<double> record_generation(std::map<Genome, Record>& records, Tuning& tuning) const {
    std::vector<double> fitness;
    Tuning::Generation& generation = tuning.generations.emplace_back();
    for (std::size_t i = 0; i < evaluations_.size() && evaluations_[i].runs == options_.repeats;
         ++i) {
      Record& record = records[population_[i]];
      record.fitness += fitness.emplace_back(fitness_of(evaluations_[i]));
      record.failures += evaluations_[i].failures;
      ++record.evaluations;
      generation.best = std::max(generation.best, fitness.back());
      generation.mean += (fitness.back() - generation.mean) / static_cast<double>(fitness.size());
      generation.failures += evaluations_[i].failures;
    }
    const auto& [genome, record] = *std::ranges::max_element(
        records, {}, [](const auto& entry) { return entry.second.merit(); });
    tuning.best = setting_of(genome);
    tuning.fitness = record.fitness / static_cast<double>(record.evaluations);
    tuning.runs = record.evaluations * options_.repeats;
    tuning.failures = record.failures;
    return fitness;
  }

  Setting given_;
  TuningOptions options_;
  std::vector<Gene> genes_;
  std::vector<Genome> population_;
  std::vector<Evaluation> evaluations_;
  std::map<Genome, Record> records_;
  Tuning tuning_;
  std::size_t planned_ = 0;      // runs of this generation
  std::size_t batch_first_ = 0;  // those before the batch
};

}  // namespace

std::unique_ptr<Planner> make_tuner(const SearchState& state, const PlannerSettings& settings) {
  return std::make_unique<Tuner>(state, settings);
}

}  // namespace stressmin
