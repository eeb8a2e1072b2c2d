#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>

#include "ddmin/bisect.hpp"
#include "ddmin/edits.hpp"
#include "ddmin/oracle.hpp"
#include "ddmin/reduce.hpp"
#include "ddmin/suspects.hpp"
#include "ddmin/work_counter.hpp"

namespace stressmin {

/// Holds the best test so far, and tries what the passes propose.
///
/// A pass knows nothing about processes, rules or budgets. It offers candidates, and the reducer
/// takes the first that fails in the original way, is simpler than the best so far, and satisfies
/// the ReductionOracle. So every pass can only go down one order, and running them all until none
/// gets further must end. Each candidate is made from the latest failing run, which therefore
/// guides it.
///
/// Guidance can miss: a removal may shift the values or the addresses that the old ordering needed.
/// In a *thorough* pass, the reducer searches near a guide that has missed before it gives the
/// candidate up.
///
/// A pass has an allowance of work, and is told to stop when that is spent. What has been tried is
/// remembered, so with a larger allowance the pass goes on from there.
///
/// Offers are run several at a time, but judged in order and forgotten beyond the one that is
/// taken, so the result does not depend on how many workers there are.
class Reducer {
 public:
  Reducer(const Testbed& testbed, TestCase original, const Limits& limits,
          const ReduceOptions& options);

  [[nodiscard]] const TestCase& best() const { return best_; }
  [[nodiscard]] const Complexity& complexity() const { return complexity_; }
  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] const ReductionOracle& oracle() const { return oracle_; }
  [[nodiscard]] const Baseline& baseline() const { return baseline_; }
  [[nodiscard]] const Testbed& testbed() const { return testbed_; }
  [[nodiscard]] std::uint64_t work() const { return counter_.work(); }

  /// These two are of a serial run of the best test, and no less than those of its failing run.
  [[nodiscard]] std::uint64_t steps_of_a_run() const { return steps_of_a_run_; }
  [[nodiscard]] std::uint64_t work_of_a_run() const { return work_of_a_run_; }
  /// Returns whether the runs of a batch share their lead. Open descriptors, for one, prevent that.
  [[nodiscard]] bool has_checkpoints();
  [[nodiscard]] Suspects& suspects() { return suspects_; }
  [[nodiscard]] std::uint64_t candidates() const { return candidates_; }
  [[nodiscard]] const std::vector<ReductionStep>& progress() const { return progress_; }

  /// What a pass may do.
  struct Allowance {
    std::uint64_t work = kUnlimited;
    bool is_renewed = false;  // Each candidate that stands gives it the whole allowance again.
    bool is_thorough = false;
  };

  void begin_pass(std::string_view name, Allowance allowance);
  [[nodiscard]] bool has_allowance() const { return work() - allowed_since_ < allowance_.work; }

  /// Returns whether the time, the work or the candidates are used up, or the user has interrupted.
  [[nodiscard]] bool is_spent() const;
  /// Returns whether that is so, or the pass has used up its allowance. A detour may overdraw that.
  [[nodiscard]] bool must_stop() const {
    return is_spent() || (!is_on_detour_ && !has_allowance());
  }

  /// Returns whether a pass has used up its allowance on removals that made the test wrong.
  [[nodiscard]] bool found_every_call_needed() const { return found_every_call_needed_; }

  /// Returns whether any candidate failed in the original way and was turned down by the oracle.
  [[nodiscard]] bool met_wrong_tests() const { return met_wrong_tests_; }

  /// Takes the first of `count` candidates that stands, and says which.
  std::optional<std::size_t> try_first(std::size_t count,
                                       const std::function<Candidate(std::size_t)>& make);

  /// Does the same for edits of the best test. Returns whether one stood.
  bool try_edits(std::span<const Edit> edits);

  /// Delta debugging over `count` items. `make` gives the candidate without some of them, and
  /// `taken`, if there is one, hears of each removal that stands.
  void remove_items(std::size_t count, const std::function<Candidate(const Items&)>& make,
                    const std::function<void(const Items&)>& taken = {});

  /// Looks for a simpler failing run in the batches that `next` gives. Returns whether it took one.
  bool try_batches(const std::function<std::optional<Batch>()>& next);
  bool try_batch(Batch batch);

  /// Returns the first of `count` plans that fails in the original way, simpler or not, and puts
  /// its run into `failing`. Returns `count` if none does.
  std::size_t first_failing(std::size_t count, const std::function<Plan(std::size_t)>& make,
                            Run& failing);

  /// These return whether they took the run of the plan.
  bool try_plan(const Plan& plan) { return offer(plan, testbed_.executor.run(plan)); }
  bool offer(const Plan& plan, Outcome outcome) {
    return consider(plan, std::move(outcome)) == CandidateResult::taken;
  }

  /// Returns whether the pass has yet to see the best run, and notes that it has.
  bool is_first_try();

  /// Returns a number that has not been drawn before.
  std::uint64_t draw_seed() { return mix(options_.seed, ++seeds_); }

  /// Lets `explore` change the best test in any direction. Returns whether the result is a smaller
  /// test or has fewer preemptions. Otherwise all is as before.
  bool try_detour(const std::function<void()>& explore);

  /// Inside a detour, takes a failing run of the batch whether or not it is simpler.
  bool move_to_any(Batch batch);

  /// So many runs have shown that the best test does not fail with fewer preemptions.
  void note_fewest_preemptions(std::uint64_t runs) {
    proof_ = {hash_of(best_.scenario), complexity_.preemptions, runs};
  }
  [[nodiscard]] std::optional<std::uint64_t> runs_of_proof() const;

  /// So many runs have shown that the best test does not fail without any one of its calls.
  void note_fewest_calls(std::uint64_t runs) {
    proof_for_calls_ = {hash_of(best_.scenario), 0, runs};
  }
  [[nodiscard]] std::optional<std::uint64_t> runs_of_proof_for_calls() const {
    const bool holds = proof_for_calls_ && proof_for_calls_->scenario == hash_of(best_.scenario);
    return holds ? std::optional(proof_for_calls_->runs) : std::nullopt;
  }

  /// Returns a plan for the best test under the baseline's pacing, which follows a run as far as
  /// the whole test may need.
  [[nodiscard]] Plan whole_plan(Schedule schedule) const;

  /// Returns such a plan for a run that is cut after so many steps, and keeps few events.
  [[nodiscard]] Plan schedule_plan(Schedule schedule, std::uint64_t cut) const;

  /// Returns schedules with few preemptions for a scenario, as many as `effort` buys.
  [[nodiscard]] Batch sparse_batch(Scenario scenario, std::uint32_t preemptions,
                                   std::uint64_t effort) const;

 private:
  /// A run with more events than these is recorded in full only if it may be taken.
  static constexpr std::uint64_t kEventsOfAGlance = 1 << 12;

  enum class CandidateResult : std::uint8_t { taken, missed, not_simpler, wrong_test };

  struct Proof {
    std::uint64_t scenario;  // its hash
    std::uint64_t preemptions;
    std::uint64_t runs;
  };

  [[nodiscard]] bool is_simpler(const TestCase& test_case) const;
  [[nodiscard]] Complexity complexity_of(const TestCase& test_case) const;
  std::uint64_t prepare(Batch& batch) const;
  CandidateResult look_at(Batch& batch, const BatchResult& result);
  [[nodiscard]] Plan plan_for(Candidate candidate, std::uint64_t hash) const;
  CandidateResult consider(const Plan& plan, Outcome outcome);
  CandidateResult check_rules(TestCase& test_case, std::uint64_t offered);
  bool search_near(Plan plan);
  [[nodiscard]] KeptEvents kept_events() const;
  [[nodiscard]] Limits limits_for(std::uint64_t steps) const;
  void note_threads(const Run& run);
  void calibrate();

  WorkCounter counter_;
  Testbed testbed_;  // Its runs go through the counter.
  const ReduceOptions& options_;
  TestCase best_;
  Run original_;  // without its events
  Limits limits_;
  Baseline baseline_;
  ReductionOracle oracle_;
  bool threads_come_first_;
  std::uint64_t most_preemptions_;
  std::uint64_t work_of_a_run_;
  std::uint64_t steps_of_a_run_;
  std::uint64_t most_work_;
  Suspects suspects_;
  std::set<ThreadKey> non_stress_;  // the threads that are not of a `stress`
  Complexity complexity_;
  std::uint64_t calibrated_test_;  // the hash of the scenario whose cost the executor goes by
  std::optional<bool> has_checkpoints_;
  std::optional<Proof> proof_;
  std::optional<Proof> proof_for_calls_;

  std::string pass_;
  Allowance allowance_;
  std::uint64_t allowed_since_ = 0;  // the work at which the allowance began
  bool is_on_detour_ = false;
  std::uint64_t seeds_ = 0;
  std::uint64_t candidates_ = 0;
  std::vector<ReductionStep> progress_;
  std::unordered_set<std::uint64_t> tried_;        // candidates and batches, by hash
  std::unordered_set<std::uint64_t> wrong_tests_;  // scenarios that the oracle turned down
  bool found_every_call_needed_ = false;
  bool met_wrong_tests_ = false;
};

}  // namespace stressmin
