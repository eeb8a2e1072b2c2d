// Noise injection, on a simulated machine with one processor. Threads take turns in a ring, each
// for a slice of about a millisecond, and a step takes a microsecond. Left to itself that machine
// switches as seldom as a real one, and the noise seeding heuristics disturb it as they would a
// real one. A sleep costs nothing, since the machine's clock jumps when nothing can run.
//
// That clock is not the test's. Noise lets the test's own sleeps and timeouts run out only where
// the user allows early timeouts, since a correct test may count on a second being long.

#include <algorithm>
#include <bit>
#include <chrono>

#include "search/schedulers/noise/placement.hpp"
#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/seeded.hpp"

namespace stressmin {
namespace {

using Microseconds = std::uint64_t;

constexpr Microseconds kUnitOfStrength = 1000;
constexpr std::uint32_t kMeanSlice = 1000;
constexpr Microseconds kNotDue = UINT64_MAX;

/// The paper stops threads until the others cannot go on. These end that for those that always can.
constexpr Microseconds kLongestHalt = 1'000'000;
constexpr Microseconds kLongestSolo = 20'000;

/// A thread that works until its partner acts would take a step for each microsecond of that one's
/// sleep. So after this many whole slices in a row, the clock hurries.
constexpr std::uint32_t kSlicesBeforeHurry = 16;
constexpr std::uint32_t kGreatestHurry = 10;

Noise settings_for(const Plan& plan, Random& random) {
  Noise noise = plan.schedule.noise;
  noise.inherit(Noise::at_random(random, plan.scenario.nondeterminism.early_timeouts));
  return noise;
}

class NoiseScheduler final : public SeededScheduler {
 public:
  explicit NoiseScheduler(const Plan& plan)
      : SeededScheduler(plan),
        placer_(settings_for(plan, random_), plan.schedule.hints, random_),
        runs_out_deadlines_(plan.scenario.nondeterminism.early_timeouts),
        slice_end_(random_.below(kMeanSlice)) {
    terms.needs_locations = true;
  }

  void spawned(ThreadIndex thread, ThreadKey /*key*/) override {
    tasks_.emplace_back();
    placer_.add_thread();
    requeue(thread, 1);
  }

  Grant next(const Point& point, const Threads& threads) override {
    ++now_;
    const ThreadIndex thread = point.thread;
    std::uint32_t rounds = 1;
    if (!point.can_continue) {
      note_deadline(thread, threads);
    } else if (now_ < solo_end_) {
      return {thread};
    } else {
      const NoiseRule* rule = placer_.rule_for(thread, threads.pending(thread));
      rounds = rule == nullptr ? 0 : inject(thread, *rule, threads);
      if (rounds == 0 && now_ < slice_end_ && !point.yielded) return {thread};
      if (rounds == 0 && now_ >= slice_end_ && ++whole_slices_ > kSlicesBeforeHurry)
        now_ += kMeanSlice << std::min(whole_slices_ - kSlicesBeforeHurry, kGreatestHurry);
    }
    requeue(thread, std::max(rounds, 1U));
    return {dispatch(threads)};
  }

 private:
  struct Task {
    std::uint64_t round = 0;  // with the next: its place in the ring
    std::uint64_t ticket = 0;
    Microseconds asleep_until = 0;
    Microseconds busy_for = 0;
    Microseconds deadline = kNotDue;  // of its own sleep or timed wait
    std::uint64_t barrier = 0;        // the variable that it waits at
    std::uint32_t niceness = 0;       // how many rounds it sits out after each turn
  };

  Seeding choose_seeding(SetOf<Seeding> seedings) {
    constexpr std::array kMixed = {Seeding::yield, Seeding::sleep, Seeding::wait,
                                   Seeding::busy_wait, Seeding::synch_yield};
    std::uint32_t bits = seedings.bits;
    for (std::uint32_t skipped = random_.below(std::popcount(bits)); skipped > 0; --skipped)
      bits &= bits - 1;
    const auto seeding = static_cast<Seeding>(std::countr_zero(bits));
    return seeding == Seeding::mixed ? random_.any_of(kMixed) : seeding;
  }

  /// Returns for how many rounds the thread gives up the processor.
  std::uint32_t inject(ThreadIndex thread, const NoiseRule& rule, const Threads& threads) {
    Task& task = tasks_[thread];
    SetOf<Seeding> seedings = rule.seedings;
    seedings.remove(Seeding::timeout_tamper);
    if (halted_ != kNone) seedings.remove(Seeding::halt_one_thread);
    if (seedings.empty() || *rule.strength == 0) return 0;
    const std::uint32_t strength =
        *rule.has_random_strength ? 1 + random_.below(*rule.strength) : *rule.strength;
    // No real sleep is exact, and without that two equal ones would always end in order.
    const Microseconds time = strength * kUnitOfStrength + random_.below(kUnitOfStrength / 10);
    switch (choose_seeding(seedings)) {
      // Taking a monitor matters in Java for what it does to memory, which here is consistent
      // anyway.
      case Seeding::yield:
      case Seeding::synch_yield: return strength;
      case Seeding::sleep:
      case Seeding::wait: task.asleep_until = now_ + time; break;
      case Seeding::busy_wait: task.busy_for = time; break;
      case Seeding::priority: task.niceness = random_.below(strength + 1); break;
      case Seeding::barrier: meet(task, threads.pending(thread).address, time); break;
      case Seeding::halt_one_thread:
        halted_ = thread;
        task.asleep_until = now_ + kLongestHalt;
        break;
      case Seeding::inverse: solo_end_ = now_ + kLongestSolo; return 0;
      case Seeding::mixed:
      case Seeding::timeout_tamper: break;
    }
    return 1;
  }

  /// Waits for a second thread at the variable, or releases those that are there.
  void meet(Task& task, std::uint64_t variable, Microseconds longest_wait) {
    bool is_first = true;
    for (Task& other : tasks_) {
      if (other.barrier != variable || other.asleep_until <= now_) continue;
      other.asleep_until = 0;
      other.round = round_ + 1 + random_.below(2);  // before or after this one
      is_first = false;
    }
    if (!is_first) return;
    task.barrier = variable;
    task.asleep_until = now_ + longest_wait;
  }

  void note_deadline(ThreadIndex thread, const Threads& threads) {
    if (!runs_out_deadlines_ || !threads.has_deadline(thread)) return;
    auto left = static_cast<Microseconds>(
        std::chrono::ceil<std::chrono::microseconds>(threads.time_left(thread)).count());
    const NoiseRule& rule = placer_.rule_of(
        threads.pending(thread).kind == EventKind::wake ? Target::sleep : Target::wait);
    if (rule.seedings.has(Seeding::timeout_tamper) &&
        random_.below(kHighestFrequency) < *rule.frequency) {
      left >>= random_.below(std::bit_width(left) + 1);
    }
    tasks_[thread].deadline = now_ + left;
  }

  void requeue(ThreadIndex thread, std::uint32_t rounds) {
    tasks_[thread].round = round_ + rounds + tasks_[thread].niceness;
    tasks_[thread].ticket = ++tickets_;
  }

  ThreadIndex dispatch(const Threads& threads) {
    const std::span<const ThreadIndex> enabled = threads.all_enabled();
    const ThreadIndex sleeper = runs_out_deadlines_ ? threads.next_deadline() : kNone;
    const Microseconds due = sleeper == kNone ? kNotDue : tasks_[sleeper].deadline;
    while (due > now_) {
      const ThreadIndex thread = *std::ranges::min_element(enabled, {}, [&](ThreadIndex each) {
        const Task& task = tasks_[each];
        return std::tuple(std::max(task.asleep_until, now_), task.round, task.ticket);
      });
      Task& task = tasks_[thread];
      if (task.asleep_until > now_) {
        if (thread == halted_ && due > task.asleep_until) return begin_slice(thread);
        now_ = std::min(task.asleep_until, due);
        continue;
      }
      const Microseconds burnt = std::min<Microseconds>(task.busy_for, kMeanSlice);
      round_ = std::max(round_, task.round);
      now_ += burnt;
      task.busy_for -= burnt;
      if (task.busy_for == 0) return begin_slice(thread);
      requeue(thread, 1);
    }
    return begin_slice(sleeper);
  }

  ThreadIndex begin_slice(ThreadIndex thread) {
    Task& task = tasks_[thread];
    if (task.asleep_until != 0) whole_slices_ = 0;
    task.asleep_until = task.barrier = 0;
    task.deadline = kNotDue;
    if (thread == halted_) halted_ = kNone;
    slice_end_ = now_ + kMeanSlice / 2 + random_.below(kMeanSlice);
    solo_end_ = 0;
    return thread;
  }

  Placer placer_;
  bool runs_out_deadlines_;
  std::uint32_t whole_slices_ = 0;  // since a thread last woke from noise
  std::vector<Task> tasks_;
  Microseconds now_ = 0;
  Microseconds slice_end_;
  Microseconds solo_end_ = 0;  // until then the running thread meets no noise and no other thread
  std::uint64_t round_ = 0;
  std::uint64_t tickets_ = 0;
  ThreadIndex halted_ = kNone;
};

}  // namespace

std::unique_ptr<Scheduler> make_noise_scheduler(const Plan& plan) {
  return std::make_unique<NoiseScheduler>(plan);
}

}  // namespace stressmin
