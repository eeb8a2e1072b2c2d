#include "search/generate/schedules.hpp"

#include <algorithm>
#include <utility>

namespace stressmin {
namespace {

/// The tree gives the runs with the fewest reversals first.
constexpr std::uint64_t kShallowClasses = 16;

}  // namespace

bool TestSchedules::has_run(Depth depth) const {
  if (bound_) return (depth == kShallow && needs_root_) || !frontiers_[depth].empty();
  return tree_.has_task() && depth == (taken_ < kShallowClasses ? kShallow : kDeep);
}

TestSchedules::Ticket TestSchedules::plan_run(Depth depth, Random& random, RunRequest& request) {
  if (!bound_) {
    ++taken_;
    DporTree::Task task = tree_.take();
    request.strategy = DporTree::strategy_of(task);
    return task;
  }
  Path path = std::exchange(needs_root_, false) ? Path() : frontiers_[depth].take_any(random);
  request.strategy = strategy::Path{path.decisions, *bound_};
  return std::make_shared<const Path>(std::move(path));
}

void TestSchedules::learn(const Ticket& ticket, std::span<const Feedback> feedback) {
  if (const auto* task = std::get_if<DporTree::Task>(&ticket)) {
    tree_.learn(*task, feedback);
    const auto leaves_gap = [](const Feedback& item) {
      const auto* gaps = item.as<feedback::Gaps>();
      return gaps != nullptr && (gaps->gaps & ~kGapsOfEverySearch) != 0;
    };
    if (find_fact<feedback::RacesSent>(feedback) != nullptr &&
        std::ranges::none_of(feedback, leaves_gap))
      ++covered_;
    return;
  }
  const auto& path = std::get<std::shared_ptr<const Path>>(ticket);
  for (const Feedback& item : feedback) {
    const auto* branch = item.as<feedback::Branch>();
    if (branch == nullptr) continue;
    const std::uint32_t preemptions =
        path->preemptions + (branch->price == Price::preemption ? 1 : 0);
    frontiers_[preemptions > 1 ? kDeep : kShallow].add(path, *branch);
  }
}

bool TestSchedules::is_covered() const {
  return !has_run(kShallow) && !has_run(kDeep) && covered_ == taken_;
}

}  // namespace stressmin
