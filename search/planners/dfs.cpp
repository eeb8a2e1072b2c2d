// `dfs`: exhaustive search with iterative preemption bounding, after Musuvathi and Qadeer,
// "Iterative Context Bounding for Systematic Testing of Multithreaded Programs".
//
// A round takes the paths of a Frontier until there are none. Each round allows one more
// preemption and twice as many changed picks and weak choices. It starts from the root again, since
// keeping what the last round left out would take memory without bound.
//
// A round spends no choices on the locations that were private when it began. That loses nothing
// while they stay private, since such a step commutes with every other. So each run is analyzed,
// and if one of those locations meets a conflict, the round starts over. So it does when a loop has
// turned out to be a wait, and when weak memory has turned out to matter.
//
// The heap either reuses a freed block at once or keeps it aside. Where that makes a difference, a
// round has a root for each.

#include <algorithm>
#include <utility>

#include "search/planners/frontier.hpp"
#include "search/planners/planner.hpp"

namespace stressmin {
namespace {

/// A run reports up to one branch for each of its steps, and all of them wait in the frontier.
constexpr std::size_t kBranchesPerBatch = 1'000'000;

/// A finite loop of up to so many steps is never taken for a wait.
constexpr std::uint64_t kStarvationLimit = 1 << 22;

class DfsPlanner final : public Planner {
 public:
  DfsPlanner(const SearchState& state, const PlannerSettings& settings)
      : Planner(state, settings), settings_(settings) {}

  void begin_batch(Schedule& schedule) override {
    const bool has_new_waits =
        std::exchange(waits_, state_.waits().size()) != state_.waits().size();
    const bool has_new_model =
        std::exchange(model_changes_, state_.model_changes()) != state_.model_changes();
    if (has_new_waits || has_new_model || !filter_.is_part_of(schedule.hints.filter) ||
        (!may_filter_ && !filter_.words.empty())) {
      restart_round();
    } else if (frontier_.empty() && !batch_.empty() && !needs_second_root()) {
      end_round();
    }
    if (needs_root_) filter_ = may_filter_ ? schedule.hints.filter : LocalAccessFilter();
    batch_.clear();
    schedule.hints.filter = filter_;
  }

  bool plan_run(RunRequest& request) override {
    if (batch_.size() * widest_ >= kBranchesPerBatch) return false;
    std::optional<Path> path = next_path();
    if (!path) return false;
    request.strategy = strategy::Path{path->decisions, preemptions_};
    request.spec.seed = settings_.seed;
    request.spec.starvation_limit = kStarvationLimit;
    request.spec.swaps_heap_policy = path->swaps_heap_policy;
    const AnalysisLevel least = !settings_.keeps_inputs ? AnalysisLevel::check
                                : may_filter_           ? AnalysisLevel::learn
                                                        : AnalysisLevel::none;
    request.spec.analysis_level = std::max(request.spec.analysis_level, least);

    batch_.push_back(std::make_shared<const Path>(std::move(*path)));
    return true;
  }

  void learn(const RunFeedback& run) override {
    const std::shared_ptr<const Path>& path = batch_[run.position];
    const std::size_t before = frontier_.branches();
    for (const Feedback& item : run.feedback) {
      may_filter_ &= item.as<feedback::Overflow>() == nullptr;
      has_spun_ |= item.as<feedback::LoopCutShort>() != nullptr;
      heap_matters_ |= item.as<feedback::HeapReuseMatters>() != nullptr && !settings_.keeps_inputs;
      left_out_preemptions_ |= item.as<feedback::BoundReached>() != nullptr;
      if (const auto* gaps = item.as<feedback::Gaps>()) gaps_ |= gaps->gaps;
      const auto* branch = item.as<feedback::Branch>();
      if (branch == nullptr || (branch->price == Price::pick && settings_.keeps_inputs)) continue;
      if (branch->price >= Price::pick && path->changed_values == changed_values_) {
        left_out_values_ = true;
      } else {
        frontier_.add(path, *branch);
      }
    }
    widest_ = std::max(widest_, frontier_.branches() - before);
  }

  void add_to(Summary& summary) const override {
    summary.exhaustion = exhaustion_;
    summary.gaps |= gaps_ | state_.gaps();
  }

 private:
  [[nodiscard]] bool needs_second_root() const { return heap_matters_ && !has_second_root_; }

  std::optional<Path> next_path() {
    if (std::exchange(needs_root_, false)) {
      has_second_root_ = false;
      return Path();
    }
    if (!needs_second_root()) return take_from_frontier();
    has_second_root_ = true;
    return Path{.swaps_heap_policy = true};
  }

  std::optional<Path> take_from_frontier() {
    while (!frontier_.empty()) {
      Path path = frontier_.take_newest();
      // Shards share out the children of the root, which each of them has to run to know them.
      const Decision first = path.decisions.front();
      if ((first.choice + first.option) % settings_.shard.count == settings_.shard.index)
        return path;
    }
    return std::nullopt;
  }

  void restart_round() {
    frontier_.clear();
    needs_root_ = true;
    left_out_preemptions_ = left_out_values_ = false;
  }

  void end_round() {
    const bool may_preempt_more = left_out_preemptions_ && preemptions_ != settings_.preemptions;
    if (!left_out_values_) {
      exhaustion_ = {
          .preemptions = left_out_preemptions_ ? std::optional(preemptions_) : std::nullopt,
          .is_finished = !may_preempt_more,
          .has_cut_spins = has_spun_,
          .is_of_a_shard = settings_.shard.count > 1};
    }
    needs_root_ = may_preempt_more || left_out_values_;
    if (may_preempt_more) ++preemptions_;
    if (left_out_values_) changed_values_ = std::max(1U, 2 * changed_values_);
    left_out_preemptions_ = left_out_values_ = false;
  }

  PlannerSettings settings_;
  /// Shards would learn different things, and then number their choices differently.
  bool may_filter_ = settings_.shard.count == 1;
  LocalAccessFilter filter_;
  Frontier frontier_;
  std::vector<std::shared_ptr<const Path>> batch_;
  std::size_t widest_ = 1;
  std::size_t waits_ = 0;
  std::uint32_t model_changes_ = 0;
  bool needs_root_ = true;
  bool heap_matters_ = false;
  bool has_second_root_ = false;
  std::uint32_t preemptions_ = 0;  // this and the next are the bounds of the round
  std::uint32_t changed_values_ = 0;
  bool left_out_preemptions_ = false;
  bool left_out_values_ = false;
  bool has_spun_ = false;
  GapSet gaps_ = 0;
  std::optional<Exhaustion> exhaustion_;
};

}  // namespace

std::unique_ptr<Planner> make_dfs_planner(const SearchState& state,
                                          const PlannerSettings& settings) {
  return std::make_unique<DfsPlanner>(state, settings);
}

}  // namespace stressmin
