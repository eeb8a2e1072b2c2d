#include "search/lengths.hpp"

#include <algorithm>
#include <bit>

#include "search/constants.hpp"

namespace stressmin {

RunLengths::Kind RunLengths::kind_of(const RunSpec& spec) {
  if (spec.pace != Pacing::kQuickPace) return kSlow;
  return spec.cut != kUnlimited ? kCut : kWhole;
}

std::uint64_t RunLengths::steps_of_next_slow_run() const {
  return usual_steps() * cutting::kSlowdowns[slow_runs_ % cutting::kSlowdowns.size()] / 4;
}

RunLengths::Kind RunLengths::choose(bool is_last) const {
  if (!has_ended_)
    return is_last || (cuts_ >= cutting::kFirstCutRuns && planned_[kWhole] == 0) ? kWhole : kCut;
  // A slow run may cost as much as hundreds of others, so half of that has to be earned first.
  if (is_hurried_ &&
      (slow_runs_ == 0 || planned_[kSlow] + steps_of_next_slow_run() / 2 <= planned_[kWhole]))
    return kSlow;
  return usual_steps() > kShortRun && cutting::kShareOfWholeRuns * planned_[kCut] < planned_[kWhole]
             ? kCut
             : kWhole;
}

/// Each length is twice the one before and comes half as often, so all get as many steps.
std::uint64_t RunLengths::next_cut(std::uint64_t least_steps) {
  const bool is_endless_so_far = !has_ended_ && planned_[kWhole] != 0;
  const std::uint64_t shortest =
      is_endless_so_far ? cutting::kShortestCutOfAll : cutting::kShortestCut;
  ++cuts_;
  return std::min(std::max(shortest << std::countr_zero(cuts_), 2 * least_steps),
                  has_ended_ ? usual_steps() / cutting::kCutsOfAWholeRun : kShortRun);
}

void RunLengths::assign(RunSpec& spec, std::uint64_t least_steps, bool is_last) {
  Random random(~spec.seed);
  const bool is_patient = random.one_in(cutting::kRunsPerLongStarvation);
  spec.starvation_limit =
      is_patient ? Pacing::kLongStarvation : random.any_of(cutting::kStarvationLimits);
  spec.spin_limit = is_patient ? Pacing::kLongStarvation : random.any_of(cutting::kSpinLimits);
  const Kind kind = choose(is_last);
  std::uint64_t steps = usual_steps() + 1;
  if (kind == kCut) {
    const std::uint64_t cut = next_cut(least_steps);
    // Other runs are drawn by what this one counts.
    steps = spec.cut = spec.analysis_level == AnalysisLevel::profile ? kShortRun : cut;
  } else if (kind == kSlow) {
    steps = steps_of_next_slow_run();
    spec.pace = cutting::kSlowdowns[slow_runs_++ % cutting::kSlowdowns.size()] * Pacing::kQuickPace;
  }
  planned_[kind] += steps;
}

void RunLengths::learn(std::span<const RunSpec> specs, std::uint64_t first,
                       const BatchResult& result) {
  std::uint64_t cut = 0;
  std::uint64_t other_runs = 0;
  std::uint64_t other_steps = 0;
  for (const Feedback& item : result.feedback) {
    is_hurried_ |= item.as<feedback::Hurried>() != nullptr;
    const auto* run = item.as<feedback::LongRun>();
    if (run == nullptr) continue;
    cut += run->was_cut ? 1 : 0;
    if (kind_of(specs[item.run - first]) != kWhole) {
      ++other_runs;
      other_steps += run->steps;
    }
  }
  longest_ = std::max(longest_, result.longest);
  cut_runs_ += cut;
  whole_runs_ += result.runs - other_runs;
  whole_steps_ += result.steps - other_steps;
  if (cut < result.runs && !std::exchange(has_ended_, true)) planned_ = {0, whole_steps_, 0};
}

}  // namespace stressmin
