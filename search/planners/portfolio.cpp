// `auto`: shares the runs among the other strategies. Half of the budget is fixed, because no
// measure of novelty sees every bug coming. The other half goes to whichever have lately found the
// most new behaviour for each analyzed run.

#include <algorithm>
#include <array>

#include "search/planners/proof_attempt.hpp"
#include "search/planners/suspicion_queue.hpp"

namespace stressmin {
namespace {

struct Member {
  std::string_view strategy;
  double early_share;
  double late_share;
  bool scans_all_threads = false;  // at every choice
};

/// The members come in the order of their first turns. What needs nothing learned comes first.
constexpr auto kMembers = std::to_array<Member>({
    {"random", 3, 2},
    {"pos", 2, 5, true},
    {"pct", 2, 2},
    {"urw", 2, 3, true},
    {"hold", 4, 2},
    {"feedback", 3, 2},
    {"aim", 0, 0, true},
});

/// What one or two forced orderings can show, they show early. When each known ordering has had
/// this many runs, the bugs that are left are deep ones, and those fall to even sampling.
constexpr std::size_t kEarlyRunsPerPair = 200;

/// `aim` needs to know which places are rare, so its share grows with the runs. The longer a run,
/// the less likely an even sample is to hit a short atomic region, and the further that share goes.
/// In long runs `pos`, which then heeds rare places too, gets as much again.
struct Growth {
  double per_run;
  double most;
};
constexpr Growth kAimInShortRuns = {0.125, 20};
constexpr Growth kAimInLongRuns = {0.5, 96};

/// With more threads than this, the members whose choices cost more get less and less.
constexpr double kFewThreads = 32;

/// What a member found a hundred analyzed runs ago counts about a third.
constexpr double kMemory = 0.99;
constexpr double kWorthOfAPair = 4;

class Portfolio final : public Planner {
 public:
  Portfolio(const SearchState& state, PlannerSettings settings)
      : Planner(state, settings),
        proof_(state, settings),
        stops_at_proof_(settings.stops_at_proof) {
    for (const Member& member : kMembers) {
      settings.seed = random_.bits();
      arms_.push_back({member, strategy_named(member.strategy).make(state, settings)});
    }
  }

  void begin_batch(Schedule& schedule) override {
    proof_.begin_batch(schedule, planned_);
    for (const Arm& arm : arms_) arm.planner->begin_batch(schedule);
    authors_.clear();
    double shares = 0;
    double yields = 0;
    const bool is_late = planned_ > kEarlyRunsPerPair * (1 + state_.conflict_pairs().size());
    const bool has_long_runs = schedule.hints.has_many_choices();
    for (Arm& arm : arms_) {
      arm.weight = is_late ? arm.member.late_share : arm.member.early_share;
      if (arm.member.strategy == "aim" || (arm.member.strategy == "pos" && has_long_runs))
        arm.weight += share_of_aim(has_long_runs);
      shares += arm.weight;
      yields += arm.weight * arm.yield();
    }
    total_ = 0;
    for (Arm& arm : arms_) {
      arm.weight *= (1 / shares + arm.yield() / yields);
      if (arm.member.scans_all_threads) arm.weight *= affordable_share();
      total_ += arm.weight;
    }
  }

  bool plan_run(RunRequest& request) override {
    if (stops_at_proof_ && proof_.has_succeeded()) return false;
    const ProofAttempt::Answer answer = proof_.plan_run(request);
    if (answer == ProofAttempt::Answer::needs_feedback) return false;
    if (answer == ProofAttempt::Answer::takes_run || suspicions_.plan_run(request)) {
      authors_.push_back(nullptr);
      return true;
    }
    Arm& arm = next_arm();
    authors_.push_back(&arm);
    request.author = arm.member.strategy;
    const AnalysisLevel analysis_level = request.spec.analysis_level;
    arm.planner->plan_run(request);
    // Analyzing every run of one member would cost more than all the others together.
    request.spec.analysis_level = analysis_level;
    if (!request.spec.filters_accesses) request.spec.filters_accesses = random_.one_in(2);
    return true;
  }

  void learn(const RunFeedback& run) override {
    if (authors_[run.position] == nullptr) return proof_.learn(run);
    for (const Arm& arm : arms_) arm.planner->learn(run);
    if (run.spec.analysis_level == AnalysisLevel::none) return;
    Arm& author = *authors_[run.position];
    author.analyzed = kMemory * author.analyzed + 1;
    author.found = kMemory * author.found + (run.novelty.pair        ? kWorthOfAPair
                                             : run.novelty.behaviour ? 1
                                                                     : 0);
  }

  void add_to(Summary& summary) const override { proof_.add_to(summary); }

 private:
  struct Arm {
    Member member;
    std::unique_ptr<Planner> planner;
    double found = 0;
    double analyzed = 0;
    double weight = 0;
    double credit = 0;
    bool has_had_a_turn = false;

    /// Returns the share of runs that found something new. Once nothing is new any more, it is the
    /// same for all planners.
    [[nodiscard]] double yield() const { return (found + 1) / (analyzed + 2); }
  };

  [[nodiscard]] double share_of_aim(bool has_long_runs) const {
    const Growth growth = has_long_runs ? kAimInLongRuns : kAimInShortRuns;
    return std::min(growth.per_run * static_cast<double>(planned_), growth.most);
  }

  /// Nothing at first, since with a thousand threads one such run takes as long as a hundred
  /// others.
  [[nodiscard]] double affordable_share() const {
    const double ratio = planned_ == 0 ? 0 : std::min(1.0, kFewThreads / state_.threads());
    return ratio * ratio;
  }

  /// Takes turns by a weighted round robin, which unlike a lottery leaves no member waiting for
  /// long.
  Arm& next_arm() {
    ++planned_;
    for (Arm& arm : arms_) {
      if (arm.has_had_a_turn || arm.weight < total_ / 100) continue;
      arm.has_had_a_turn = true;
      return arm;
    }
    for (Arm& arm : arms_) arm.credit += arm.weight;
    Arm& richest = *std::ranges::max_element(arms_, {}, &Arm::credit);
    richest.credit -= total_;
    return richest;
  }

  SuspicionQueue suspicions_{state_};
  ProofAttempt proof_;
  bool stops_at_proof_;
  std::vector<Arm> arms_;
  std::vector<Arm*> authors_;  // of the runs of the batch, or null for those of no member
  double total_ = 0;
  std::size_t planned_ = 0;
};

}  // namespace

std::unique_ptr<Planner> make_portfolio(const SearchState& state, const PlannerSettings& settings) {
  return std::make_unique<Portfolio>(state, settings);
}

}  // namespace stressmin
