#include "monitor/clock.hpp"

#include <algorithm>

#include "monitor/spin_watch.hpp"

namespace stressmin {
namespace {

using namespace std::chrono_literals;

/// A step on a machine as slow as one under Valgrind, which correct tests survive.
constexpr Instant kSlowStep = 1us;
constexpr std::uint64_t kStepsBeforeHurry = 100'000;

constexpr Instant kReading = 100ns;
/// A test that has looked this often is waiting for the time to pass.
constexpr std::uint64_t kReadingsBeforeHurry = 1'000;
constexpr Instant kHurriedReading = 100us;
constexpr std::uint64_t kStallBeforeLeaps = 20'000;
constexpr Instant kLongestLeap = 1min;  // so that kMaxEvents leaps do not overflow

constexpr Instant kTimerSlack = 50us;
constexpr Instant kLifetime = 24h * 365 * 50;

}  // namespace

void Clock::reset() {
  now_ = stall_began_ = {};
  sleepers_.clear();
  steps_with_sleepers_ = readings_ = 0;
}

Instant Clock::after(std::chrono::nanoseconds duration) const {
  return duration >= kLifetime || now_ >= 2 * kLifetime ? kNever : now_ + std::max(duration, 0ns);
}

void Clock::hurry(bool everyone_spins) {
  const bool only_a_sleep = sleepers_.back()->wait.queue == nullptr;
  if (everyone_spins || (++steps_with_sleepers_ > kStepsBeforeHurry && only_a_sleep)) {
    now_ += kSlowStep;
  }
}

void Clock::tick_for_reading(const SpinWatch& spin) {
  now_ += ++readings_ > kReadingsBeforeHurry && sleepers_.empty() ? kHurriedReading : kReading;
  if (spin.stalled() < kStallBeforeLeaps || !spin.everyone_spins()) {
    stall_began_ = now_;
    return;
  }
  // All do nothing but watch the clock. Leap by a fraction of the wait so far, which overshoots
  // their deadline by no more than that fraction, but never past a thread that has work to do.
  Instant leap = std::min((now_ - stall_began_) / 256, kLongestLeap);
  for (const Thread* sleeper : sleepers_) {
    if (!SpinWatch::spinning(*sleeper)) leap = std::min(leap, sleeper->wait.deadline - now_);
  }
  now_ += std::max(leap, 0ns);
}

void Clock::jump_to(Instant deadline) { now_ = std::max(now_, deadline + kTimerSlack); }

void Clock::arm(Thread& thread, Instant deadline) {
  thread.wait.deadline = deadline;
  if (deadline == kNever) return;
  const auto later = [&](const Thread* other) { return other->wait.deadline > deadline; };
  sleepers_.insert(std::ranges::partition_point(sleepers_, later), &thread);
}

void Clock::disarm(Thread& thread) {
  if (std::exchange(thread.wait.deadline, kNever) == kNever) return;
  sleepers_.erase(std::find(sleepers_.rbegin(), sleepers_.rend(), &thread).base() - 1);
}

}  // namespace stressmin
