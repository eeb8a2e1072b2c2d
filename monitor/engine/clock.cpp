#include "monitor/engine/clock.hpp"

#include <algorithm>

#include "trace/pacing.hpp"

namespace stressmin {
namespace {

using namespace std::chrono_literals;

constexpr Instant kReading = 100ns;

/// A test that has looked at the clock less often than this only measures how long something takes.
constexpr std::uint64_t kReadingsOfAPoller = 16;

/// A timed wait is mostly a guard that is not meant to run out, so the clock hurries it less.
constexpr std::uint64_t kSlowdownOfATimeout = 16;

/// Threads get at least so many rounds during any one sleep.
constexpr std::int64_t kRoundsOfASleep = 8;

/// The longest that a step takes at the quick pace, where no deadline bounds the leaps. A test that
/// only stamps its work with the time would otherwise see years go by.
constexpr Instant kSlowestStep = 100us;
constexpr Instant kLongestLeap = 1min;

/// A phase of a test that has been awaited for so long is over when a thread is spawned.
constexpr Instant kShortestPhase = 250ms;

constexpr Instant kLifetime = 24h * 365 * 50;

}  // namespace

void Clock::reset(std::uint64_t pace, Instant lag) {
  sleepers_.clear();
  std::vector<Thread*> room = std::move(sleepers_);
  *this = {};
  sleepers_ = std::move(room);
  pace_ = std::max<std::uint64_t>(pace, 1);
  lag_ = lag;
}

Instant Clock::after(std::chrono::nanoseconds duration) const {
  return duration >= kLifetime || now_ >= 2 * kLifetime ? kNever : now_ + std::max(duration, 0ns);
}

void Clock::note_reading() {
  ++readings_;
  was_seen_to_hurry_ |= has_leapt_;
  now_ += step_ == 0ns ? 1ns : kReading;
  last_reading_ = now_;
}

bool Clock::is_polled() const {
  return readings_ >= kReadingsOfAPoller && readings_ > readings_before_round_;
}

void Clock::end_round(std::uint64_t steps, bool everyone_spins) {
  const std::uint64_t length = steps - steps_before_round_;
  // A test may look at the clock less often than rounds end.
  if (!is_awaited() && readings_ >= kReadingsOfAPoller && length < Pacing::kLongStarvation) return;
  steps_before_round_ = steps;
  if (!is_awaited() || pace_ >= Pacing::kRealPace) return;
  const bool has_only_timeouts =
      !is_polled() && std::ranges::all_of(sleepers_, [](const Thread* thread) {
        return thread->wait.queue != nullptr && !thread->wait.is_meant_to_expire;
      });
  const auto pace = static_cast<double>(pace_ * (has_only_timeouts ? kSlowdownOfATimeout : 1));
  const double growth = std::min(static_cast<double>(length) / pace, 1.0);
  const Instant real = kStep * static_cast<std::int64_t>(length);
  const Instant leap = std::clamp(std::chrono::duration_cast<Instant>(awaited_ * growth) - real,
                                  0ns, longest_leap(length, everyone_spins));
  readings_before_round_ = readings_;
  awaited_ += real + leap;
  if (!is_lagging()) {
    unshown_ = 0ns;
    shown_at_ = now_ + lag_;
  }
  unshown_ += leap;
  now_ += leap;
  has_leapt_ |= leap > 0ns;
}

Instant Clock::longest_leap(std::uint64_t steps, bool everyone_spins) const {
  Instant longest = 0ns;
  for (const Thread* sleeper : sleepers_) {
    longest = std::max(
        longest, std::min(sleeper->wait.deadline - now_, sleeper->wait.length / kRoundsOfASleep));
  }
  if (is_polled()) {
    const double slowness =
        static_cast<double>(steps * Pacing::kQuickPace) / static_cast<double>(pace_);
    longest = everyone_spins
                  ? kLongestLeap
                  : std::max(longest, std::chrono::duration_cast<Instant>(kSlowestStep * slowness));
  }
  return std::min(longest, kLongestLeap);
}

void Clock::note_spawn() {
  if (awaited_ >= kShortestPhase) awaited_ = 0ns;
}

void Clock::jump_to(Instant deadline) { catch_up_with(deadline + kTimerSlack); }

void Clock::catch_up_with(Instant time) {
  idle_ += std::max(time - now_, 0ns);
  now_ = std::max(now_, time);
}

void Clock::arm(Thread& thread, Instant deadline) {
  thread.wait.deadline = deadline;
  if (deadline == kNever) return;
  thread.wait.length = deadline - now_;
  const auto later = [&](const Thread* other) { return other->wait.deadline > deadline; };
  sleepers_.insert(std::ranges::partition_point(sleepers_, later), &thread);
  next_deadline_ = sleepers_.back()->wait.deadline;
}

void Clock::remove_sleeper(Thread& thread) {
  if (thread.wait.deadline <= now_) thread.turn.last_deadline = thread.wait.deadline;
  thread.wait.deadline = kNever;
  sleepers_.erase(std::find(sleepers_.rbegin(), sleepers_.rend(), &thread).base() - 1);
  next_deadline_ = sleepers_.empty() ? kNever : sleepers_.back()->wait.deadline;
}

Thread* Clock::take_overdue() {
  if (!has_overdue()) return nullptr;
  Thread* thread = sleepers_.back();
  remove_sleeper(*thread);
  was_seen_to_hurry_ |= has_leapt_;
  return thread;
}

}  // namespace stressmin
