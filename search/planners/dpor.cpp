// `dpor`: an exhaustive search that makes about one run for each class of equivalent schedules.
// Two schedules are equivalent if they differ only in the order of steps that do not conflict.
//
// The tree depends on what is known of the test: its waits, its special places, and whether weak
// memory matters. When that changes, the search starts over.
//
// The first tree has a heap that keeps freed blocks aside. If threads allocate blocks of a size
// that they also free, a second tree has one that reuses them at once.
//
// Shards all make the same first runs, and then share out the tasks that those have left. Each
// makes the first run of the others' tasks too, in order to know what their steps touch.

#include <algorithm>
#include <utility>

#include "search/planners/dpor_tree.hpp"
#include "search/planners/planner.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kCommonRunsPerShard = 64;

/// The feedback of a batch has to fit into the channel.
constexpr std::size_t kFactsPerBatch = 1'000'000;

class DporPlanner final : public Planner {
 public:
  DporPlanner(const SearchState& state, const PlannerSettings& settings)
      : Planner(state, settings), settings_(settings) {}

  void begin_batch(Schedule& schedule) override {
    for (const Planned& run : batch_) {
      if (run.task.branch == nullptr || is_void_) continue;
      tree_.learn(run.task, {});
      gaps_ |= kLostBranch;
    }
    batch_.clear();
    is_void_ |= std::exchange(waits_, state_.waits().size()) != state_.waits().size();
    // Shards have weak memory from the start.
    is_void_ |= std::exchange(model_changes_, state_.model_changes()) != state_.model_changes() &&
                (settings_.shard.count == 1 || model_changes_ > 1) && !settings_.keeps_inputs;
    if (std::exchange(is_void_, false)) {
      progress_ = {};
      gaps_ = 0;
      reuses_blocks_ = false;
      begin_tree(false);
    } else if (!tree_.has_task() && heap_matters_ && !std::exchange(reuses_blocks_, true)) {
      begin_tree(heap_matters_to_all_);
    }
    schedule.hints.special_places = special_places_;
    schedule.hints.keeps_picks = settings_.keeps_inputs;
  }

  bool plan_run(RunRequest& request) override {
    if (!tree_.has_task() || batch_.size() * most_facts_ >= kFactsPerBatch) return false;
    const Shard shard = settings_.shard;
    const bool is_common = ++planned_ <= kCommonRunsPerShard * shard.count;
    const DporTree::Task task = tree_.take();
    has_split_ |= !is_common && shard.count > 1;
    const bool is_foreign =
        !is_common && may_share_ && task.serial != 0 && task.serial % shard.count != shard.index;
    batch_.push_back({task, request.position, is_common, is_foreign});
    request.strategy = DporTree::strategy_of(task);
    // A search that ends with these runs must not have missed a data race either.
    if (!settings_.keeps_inputs)
      request.spec.analysis_level = std::max(request.spec.analysis_level, AnalysisLevel::check);
    // Shards may have different seeds, but they need the same tree.
    request.spec.seed = shard.count > 1 ? 1 : settings_.seed;
    request.spec.swaps_heap_policy =
        Scenario::reuses_blocks(scramble(request.spec.seed)) != reuses_blocks_;
    return true;
  }

  void learn(const RunFeedback& run) override {
    const auto planned = std::ranges::lower_bound(batch_, run.position, {}, &Planned::position);
    if (planned == batch_.end() || planned->position != run.position || is_void_) return;
    const auto* sent = find_fact<feedback::RacesSent>(run.feedback);
    if (sent == nullptr) return;
    if (!planned->is_common) tree_.split();
    tree_.learn(std::exchange(planned->task, {}), run.feedback, planned->is_foreign);
    most_facts_ = std::max(most_facts_, run.feedback.size());
    ++(sent->is_redundant || planned->is_foreign ? progress_.redundant_runs : progress_.classes);
    for (const Feedback& item : run.feedback) {
      heap_matters_ |= item.as<feedback::HeapReuseMatters>() != nullptr && !settings_.keeps_inputs;
      heap_matters_to_all_ |= heap_matters_ && planned->is_common;
      if (const auto* gaps = item.as<feedback::Gaps>()) gaps_ |= gaps->gaps;
      if (const auto* place = item.as<feedback::SpecialPlace>())
        is_void_ |= add_special_place(special_places_, place->location_id);
    }
  }

  void add_to(Summary& summary) const override {
    summary.gaps |= gaps_ | state_.gaps();
    DporProgress& progress = summary.dpor.emplace(progress_);
    progress.open_runs = tree_.open_tasks() + (is_void_ ? 1 : 0) +
                         (heap_matters_ && !reuses_blocks_ ? 1 : 0) +
                         std::ranges::count_if(
                             batch_, [](const Planned& run) { return run.task.branch != nullptr; });
    const bool is_current =
        waits_ == state_.waits().size() && model_changes_ == state_.model_changes();
    if (!is_current) ++progress.open_runs;
    if (progress.open_runs > 0 || (gaps_ & (kTooLarge | kLostBranch)) != 0) return;
    summary.exhaustion = {.is_finished = true,
                          .has_cut_spins = (gaps_ & kCutLoop) != 0,
                          .is_of_a_shard = settings_.shard.count > 1};
  }

 private:
  struct Planned {
    DporTree::Task task;  // until its run has reported
    std::size_t position;
    bool is_common;
    bool is_foreign;
  };

  /// What a shard has learned by itself may give it another tree than the others have. Then it has
  /// to do all of that.
  void begin_tree(bool is_known_to_all) {
    may_share_ &= !has_split_ || is_known_to_all;
    tree_ = {};
    planned_ = 0;
  }

  PlannerSettings settings_;
  DporTree tree_;
  DporProgress progress_;
  GapSet gaps_ = 0;
  std::vector<Planned> batch_;
  std::vector<LocationId> special_places_;
  std::uint64_t planned_ = 0;  // of this tree
  std::size_t most_facts_ = 1;
  std::size_t waits_ = 0;
  std::uint32_t model_changes_ = 0;
  bool is_void_ = false;  // The tree has to be begun again.
  bool heap_matters_ = false;
  bool heap_matters_to_all_ = false;  // One of the runs that all shards make has shown it.
  bool reuses_blocks_ = false;
  bool has_split_ = false;
  bool may_share_ = true;
};

}  // namespace

std::unique_ptr<Planner> make_dpor_planner(const SearchState& state,
                                           const PlannerSettings& settings) {
  return std::make_unique<DporPlanner>(state, settings);
}

}  // namespace stressmin
