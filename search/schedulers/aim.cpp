// One run of `aim`. Threads run for long, but now and then one is *held* just before a step. Each
// place gets about as many holds as any other, so the few passes of a rare place get as much
// attention as the thousands of a common one.
//
// A held thread watches what it is about to touch, and what it has touched last. Another thread
// that comes to a conflicting step may *trigger* it, and the more likely the less often that
// happens at its place. The held thread then goes on, just before or soon after that step. So a
// hold at a common place tends to become the last pass there before a resize or a free.

#include <algorithm>
#include <array>

#include "replay/conflict.hpp"
#include "search/schedulers/feature_watcher.hpp"
#include "search/schedulers/seeded.hpp"

namespace stressmin {
namespace {

// These five are numbers of passes in a run, in the unit of PlaceFrequencies.
constexpr std::uint32_t kOnePass = PlaceFrequencies::kOnePass;
constexpr std::uint32_t kPassesOfARarePlace = 4 * kOnePass;
constexpr std::uint32_t kPassesOfACommonPlace = 8 * kOnePass;
constexpr std::uint32_t kTriggersOfAPlace = kOnePass / 2;
constexpr auto kHoldsOfAPlace =
    std::to_array<std::uint32_t>({kOnePass / 2, kOnePass, 2 * kOnePass, 4 * kOnePass});

constexpr auto kSmallOdds = std::to_array<std::uint32_t>({1, 2, 4, 8});

/// Half of all runs also switch at random, which keeps all threads alive until a late event.
constexpr auto kOddsOfASwitch = std::to_array<std::uint32_t>({0, 0, 0, 0, 16, 32, 64, 128});

/// How many steps the thread that triggers may still take.
constexpr auto kLongestDelays = std::to_array<std::uint32_t>({1, 2, 2, 2, 4, 16, 64, 256});

class AimScheduler final : public SeededScheduler {
 public:
  AimScheduler(const Plan& plan, FeedbackSink& sink)
      : SeededScheduler(plan),
        frequencies_(plan.schedule.hints.frequencies),
        beginning_(plan.schedule.as<strategy::Sampled>()->beginning),
        features_(plan.schedule.hints, passes_worth_telling(), sink) {
    terms.needs_locations = true;
    threads_.reserve(kUsualThreads);
    held_.reserve(kUsualThreads);
  }

  void spawned(ThreadIndex /*thread*/, ThreadKey /*key*/) override {
    threads_.push_back({.place = last_place_});
    features_.add_thread();
  }

  Grant next(const Point& point, const Threads& threads) override {
    const Operation& operation = threads.pending(point.thread);
    if (operation.location_id != LocationId::none)
      last_place_ = threads_[point.thread].place = operation.location_id;
    features_.arrive(threads);
    ThreadIndex thread = follow_beginning(threads);
    if (thread == kNone) thread = choose_thread(point, threads);
    take(thread, threads);
    return {thread};
  }

  bool accept(ThreadIndex due, const Threads& threads) override {
    take(due, threads);
    return true;
  }

 private:
  static constexpr std::uint32_t kMostWatched = 4;

  /// Of the threads that could run, one of a later kind is taken first.
  enum class Readiness : std::uint8_t { held, free };

  struct ThreadState {
    LocationId place;  // where it is, or else where it was spawned
    Readiness readiness = Readiness::free;
    std::uint64_t held_at = 0;
    std::uint32_t touches = 0;
    std::array<Footprint, kMostWatched> recent{};  // a ring
  };

  /// Only a run of its own making tells of rare places, and mostly of those that most runs miss.
  std::uint32_t passes_worth_telling() {
    if (!beginning_.empty()) return 0;
    return random_.one_in(4) ? kPassesOfARarePlace + 1 : kOnePass / 2;
  }

  void take(ThreadIndex thread, const Threads& threads) {
    ThreadState& own = threads_[thread];
    if (std::exchange(own.readiness, Readiness::free) == Readiness::held) std::erase(held_, thread);
    const Operation& operation = threads.pending(thread);
    if (operation.address != 0 && operation.kind != EventKind::unlock)
      own.recent[own.touches++ % kMostWatched] = footprint_of(operation);
    features_.note_choice(thread, threads);
  }

  ThreadIndex follow_beginning(const Threads& threads) {
    for (; !beginning_.empty(); beginning_ = beginning_.subspan(1)) {
      const auto [thread, until, ends_in_hold] = beginning_.front();
      if (thread >= threads.count()) continue;
      if (threads.enabled(thread) && threads.steps_of(thread) < until) return thread;
      if (ends_in_hold && !threads.finished(thread)) hold(thread, threads);
    }
    return kNone;
  }

  ThreadIndex choose_thread(const Point& point, const Threads& threads) {
    if (const ThreadIndex sleeper = early_timeout(threads, 16); sleeper != kNone) return sleeper;
    if (!point.can_continue) return another(threads, true);
    if (threads_[point.thread].readiness == Readiness::held) return another(threads, false);
    if (point.yielded && heeds_yield()) return another(threads, random_.one_in(4));

    const Operation& operation = threads.pending(point.thread);
    if (triggered_ == kNone && operation.location_id != LocationId::none)
      consider_trigger(operation, threads);
    if (triggered_ != kNone && steps_to_trigger_-- == 0) {
      const ThreadIndex thread = std::exchange(triggered_, kNone);
      if (threads.enabled(thread) && thread != point.thread) {
        if (random_.one_in(2)) hold(point.thread, threads);
        return thread;
      }
    }
    return operation.location_id == LocationId::none
               ? point.thread
               : hold_or_go_on(operation.location_id, threads);
  }

  ThreadIndex hold_or_go_on(LocationId place, const Threads& threads) {
    const ThreadIndex running = threads.running();
    const std::uint32_t passes = frequencies_.at(place);
    if (switch_odds_ != 0 && triggered_ == kNone && passes > kPassesOfACommonPlace &&
        random_.one_in(switch_odds_))
      return another(threads, false);
    const bool has_holds = passes < 2 * kOnePass ||
                           scale(mix(salt_, static_cast<std::uint64_t>(place)), place_odds_) == 0;
    if (!has_holds || !is_due(place, holds_)) return running;
    const ThreadIndex other = another(threads, random_.one_in(release_odds_));
    if (other != running) hold(running, threads);
    return other;
  }

  /// Draws whether to act at this pass of a place, so that it happens about `times` in a run.
  bool is_due(LocationId place, std::uint32_t times) {
    return random_.below(std::max(frequencies_.at(place), kOnePass) + times / 2) < times;
  }

  void hold(ThreadIndex thread, const Threads& threads) {
    ThreadState& own = threads_[thread];
    if (std::exchange(own.readiness, Readiness::held) != Readiness::held) held_.push_back(thread);
    own.held_at = threads.steps();
  }

  [[nodiscard]] bool watches(ThreadIndex thread, const Footprint& touched,
                             const Threads& threads) const {
    const ThreadState& held = threads_[thread];
    const Operation& pending = threads.pending(thread);
    bool is_hit = pending.address != 0 && conflict(footprint_of(pending), touched);
    for (std::uint32_t back = 1; back <= std::min(watched_, held.touches); ++back)
      is_hit |= conflict(held.recent[(held.touches - back) % kMostWatched], touched);
    return is_hit;
  }

  void consider_trigger(const Operation& operation, const Threads& threads) {
    std::uint32_t candidates = 0;
    ThreadIndex candidate = kNone;
    for (const ThreadIndex thread : held_) {
      if (watches(thread, footprint_of(operation), threads) && random_.one_in(++candidates))
        candidate = thread;
    }
    if (candidate == kNone) return;
    const std::uint32_t hits = ++hits_[static_cast<std::uint64_t>(operation.location_id)];
    if (!random_.one_in(1 + (is_dense_ ? std::min(hits, 2U) : hits)) &&
        !is_due(operation.location_id, kTriggersOfAPlace))
      return;
    triggered_ = candidate;
    steps_to_trigger_ = random_.below(random_.any_of(kLongestDelays));
  }

  /// Returns a thread other than the running one, if there is any. The threads at one place count
  /// as one. A held thread is taken only if no other can get on, and only if it `may_release`.
  ThreadIndex another(const Threads& threads, bool may_release) {
    constexpr std::uint32_t kOddsOfAnyRelease = 16;
    const std::uint64_t salt = random_.bits();
    const bool takes_newest = keeps_oldest_holds_ && !random_.one_in(kOddsOfAnyRelease);
    ThreadIndex best = threads.running();
    std::tuple<Readiness, std::uint64_t, std::uint64_t> highest;
    for (const ThreadIndex thread : threads.all_enabled()) {
      const ThreadState& state = threads_[thread];
      const bool is_held = state.readiness == Readiness::held;
      if (thread == threads.running() || (is_held && !may_release)) continue;
      const std::tuple rank(state.readiness,
                            is_held && takes_newest
                                ? state.held_at
                                : mix(salt, static_cast<std::uint64_t>(state.place)),
                            mix(~salt, thread));
      if (rank < highest) continue;
      best = thread;
      highest = rank;
    }
    return best;
  }

  const PlaceFrequencies& frequencies_;
  std::span<const Stretch> beginning_;  // what is left of it
  FeatureWatcher features_;

  // Each run draws its own manner.
  std::uint64_t salt_ = random_.bits();
  std::uint32_t place_odds_ = random_.any_of(kSmallOdds);  // One place in so many has holds.
  bool is_dense_ = random_.one_in(4);  // It has many short holds, for bugs among common places.
  std::uint32_t holds_ = random_.any_of(kHoldsOfAPlace) * (is_dense_ ? 8 : 1);
  std::uint32_t release_odds_ = random_.any_of(kSmallOdds);  // that a hold may end another
  std::uint32_t switch_odds_ = random_.any_of(kOddsOfASwitch);
  std::uint32_t watched_ = random_.below(kMostWatched);  // of a thread's last steps
  bool keeps_oldest_holds_ = random_.one_in(2);

  std::vector<ThreadState> threads_;
  std::vector<ThreadIndex> held_;
  NumberMap hits_;  // how often a step at each place has met a held thread
  LocationId last_place_ = LocationId::none;
  ThreadIndex triggered_ = kNone;
  std::uint32_t steps_to_trigger_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> make_aim_scheduler(const Plan& plan, FeedbackSink& sink) {
  return std::make_unique<AimScheduler>(plan, sink);
}

}  // namespace stressmin
