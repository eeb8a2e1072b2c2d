// Follows the turns of a known run, after a few random changes to them. Failing schedules lie close
// together, so this finds another far sooner than a search from scratch does.

#include <algorithm>
#include <unordered_map>

#include "search/schedulers/schedulers.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kLongestShift = 24;

class TurnMutator {
 public:
  TurnMutator(std::vector<Turn> turns, std::uint64_t seed)
      : turns_(std::move(turns)), random_(seed) {}

  std::vector<Turn> mutate(std::uint32_t most_interruptions) && {
    do {
      change(draw_turn());
    } while (random_.one_in(2));
    while (std::ranges::count_if(turns_, &Turn::steps) > most_interruptions)
      remove_interruption(draw_turn());
    return std::move(turns_);
  }

 private:
  using Position = std::vector<Turn>::iterator;

  Position draw_turn() {
    return turns_.begin() + random_.below(static_cast<std::uint32_t>(turns_.size()));
  }
  std::uint32_t draw_shift() { return 1 + random_.below(1 + random_.below(kLongestShift)); }
  Position next_of_thread(Position turn) {
    return std::ranges::find(turn + 1, turns_.end(), turn->thread, &Turn::thread);
  }

  void change(Position turn) {
    switch (random_.below(6)) {
      case 0: return remove_interruption(turn);
      case 1: return exchange_threads(turn, turn->thread, draw_turn()->thread);
      case 2: return std::iter_swap(turn, std::min(turn + 1, turns_.end() - 1));
      case 3: return static_cast<void>(turns_.insert(turn, {draw_turn()->thread, draw_shift()}));
      default: return shift_end(turn);
    }
  }

  /// The thread's next turn makes up for the change in half of the cases.
  void shift_end(Position turn) {
    if (turn->steps == 0) return;
    const std::uint32_t before = turn->steps;
    turn->steps =
        random_.one_in(2) ? before + draw_shift() : before - std::min(before - 1, draw_shift());
    const auto next = next_of_thread(turn);
    if (next != turns_.end() && next->steps != 0 && random_.one_in(2))
      next->steps = std::max(next->steps + before, turn->steps + 1) - turn->steps;
  }

  void remove_interruption(Position turn) {
    if (turn->steps == 0) return;
    const auto next = next_of_thread(turn);
    const std::uint32_t joined =
        next == turns_.end() || next->steps == 0 ? 0 : turn->steps + next->steps;
    if (random_.one_in(2) || turns_.size() == 1) {
      turn->steps = joined;
      if (next != turns_.end()) turns_.erase(next);
      return;
    }
    if (next != turns_.end() && random_.one_in(2)) next->steps = joined;
    turns_.erase(turn);
  }

  /// Threads that run the same code can play each other's parts.
  void exchange_threads(Position first, ThreadKey a, ThreadKey b) {
    for (Turn& turn : std::span(first, turns_.end()))
      turn.thread = turn.thread == a ? b : turn.thread == b ? a : turn.thread;
  }

  std::vector<Turn> turns_;
  Random random_;
};

class TurnScheduler final : public Scheduler {
 public:
  explicit TurnScheduler(std::vector<Turn> turns) : turns_(std::move(turns)) {
    terms.sees_loops = true;
  }

  void spawned(ThreadIndex thread, ThreadKey key) override { threads_[key] = thread; }

  Grant next(const Point& point, const Threads& threads) override {
    const std::uint64_t step = threads.steps();
    if (next_ > 0 && !point.gives_way() && step < turn_ends_)
      return {point.thread, turn_ends_ - step - 1};
    while (next_ < turns_.size()) {
      const Turn turn = turns_[next_++];
      const auto found = threads_.find(turn.thread);
      if (found == threads_.end() || !threads.enabled(found->second)) continue;
      turn_ends_ = turn.steps == 0 ? kUnlimited : step + turn.steps;
      return {found->second};
    }
    turn_ends_ = kUnlimited;
    return {default_choice(point, threads)};
  }

 private:
  std::vector<Turn> turns_;
  std::unordered_map<ThreadKey, ThreadIndex> threads_;
  std::size_t next_ = 0;
  std::uint64_t turn_ends_ = 0;  // at this step of the run
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const strategy::Mutated& mutated, const Plan& plan) {
  return std::make_unique<TurnScheduler>(
      TurnMutator(mutated.turns, plan.schedule.seed).mutate(mutated.interruptions));
}

}  // namespace stressmin
