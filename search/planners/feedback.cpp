// `feedback`, after Wolff, Shi, Duck, Mathur and Roychoudhury, "Greybox Fuzzing for Concurrency
// Testing". A schedule is kept if a read in it saw a write that it had never seen, or if it
// combined such pairs in a new way. New schedules are kept ones with an ordering added, replaced or
// dropped, by preference one that would bring an unseen pair about.
//
// As in the paper, a schedule is only a few orderings, and a random scheduler fills in the rest.
// Here it also has its seed, so that half of the runs made from it begin just as it did.

#include <algorithm>

#include "search/planners/planner.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kLargestCorpus = 4096;
constexpr std::size_t kMostOrderings = 5;
constexpr int kLooksForANewPair = 4;

class FeedbackPlanner final : public Planner {
 public:
  using Planner::Planner;

  bool plan_run(RunRequest& request) override {
    request.spec.analysis_level = std::max(request.spec.analysis_level, AnalysisLevel::learn);
    if (corpus_.empty() || state_.conflict_pairs().empty()) return true;
    // Of two, the one that has had less attention.
    KeptSchedule& parent =
        *std::min(&random_.any_of(corpus_), &random_.any_of(corpus_),
                  [](const KeptSchedule* a, const KeptSchedule* b) { return a->uses < b->uses; });
    ++parent.uses;
    request.sampled() = parent.schedule;
    if (random_.one_in(2)) request.spec.seed = parent.seed;
    mutate(request.sampled().orderings);
    return true;
  }

  void learn(const RunFeedback& run) override {
    constexpr int kHeadStartOfANewPair = 8;
    if (!run.novelty.pair && !run.novelty.behaviour) return;
    KeptSchedule entry{run.spec.seed,
                       {std::get<RunSpec::Sampled>(run.spec.strategy).sampler,
                        {run.orderings.begin(), run.orderings.end()}},
                       run.novelty.pair ? -kHeadStartOfANewPair : 0};
    // The walk does not bring its orderings about, and between its counted steps it is much like
    // POS.
    if (entry.schedule.sampler == Sampler::urw || entry.schedule.sampler == Sampler::aim)
      entry.schedule = {Sampler::pos};
    (corpus_.size() < kLargestCorpus ? corpus_.emplace_back() : random_.any_of(corpus_)) =
        std::move(entry);
  }

 private:
  struct KeptSchedule {
    std::uint64_t seed = 0;
    strategy::Sampled schedule;
    std::int64_t uses = 0;
  };

  void mutate(std::vector<Ordering>& orderings) {
    if (orderings.size() == kMostOrderings || (!orderings.empty() && random_.one_in(2))) {
      random_.any_of(orderings) = orderings.back();
      orderings.pop_back();
      if (!orderings.empty() && random_.one_in(3)) return;
    }
    const ConflictPair* pair = nullptr;
    for (int look = 0; look < kLooksForANewPair; ++look) {
      pair = &random_.any_of(state_.conflict_pairs());
      if (state_.promises_new_pair(*pair)) break;
    }
    orderings.push_back(pair->ordering);
  }

  std::vector<KeptSchedule> corpus_;
};

}  // namespace

std::unique_ptr<Planner> make_feedback_planner(const SearchState& state,
                                               const PlannerSettings& settings) {
  return std::make_unique<FeedbackPlanner>(state, settings);
}

}  // namespace stressmin
