#include "monitor/engine/loops/spin_detector.hpp"

#include <algorithm>

#include "monitor/engine/memory/address_space.hpp"

namespace stressmin {
namespace {

/// With an eighth of its bits set, the filter will not take new steps for a run of repeats.
constexpr std::uint32_t kLongestLoop = 128;

/// A thread that stays on its own stack for longer than this is computing.
constexpr std::uint32_t kMostTemporaries = 1000;

/// A thread that shows no sign of spinning in so many steps is overlooked for a while: the longer,
/// the longer it has been calm.
constexpr std::uint32_t kStepsOfASample = 2 * kLongestLoop;
constexpr std::uint32_t kLongestOversight = 8192;

constexpr std::uint64_t kMostStepsPerYield = 2000;
constexpr std::uint64_t kWarningOfALivelock = 4096;

/// On a real machine, the shortest sleep takes as long as so many yields. That counts towards a
/// limit only after kStallOfASleeper steps.
constexpr std::uint64_t kWeightOfASleep = 50;
constexpr std::uint64_t kStallOfASleeper = 10'000'000;

/// Drops the bits that address randomization changes from what may be a pointer.
std::uint64_t stable(std::uint64_t value) { return value >> 46 == 1 ? value % kPageSize : value; }

std::uint64_t hash_of_step(const Thread& thread) {
  const std::uint64_t call_stack = (thread.caller.return_address() % kPageSize) << 8 |
                                   static_cast<std::uint64_t>(thread.operation.kind);
  return (stable(thread.operation.address) << 20 | call_stack) * kGoldenRatio;
}

}  // namespace

bool SpinDetector::is_in_loop(const Thread& thread) {
  const Operation& next = thread.operation;
  return (is_plain_access(next.kind) && thread.stack.contains(next.address)) ||
         (thread.spin.loop >> (hash_of_step(thread) >> 58) & 1) != 0;
}

void SpinDetector::reset(std::uint64_t stall_limit) {
  *this = {};
  stall_limit_ = stall_limit;
}

void SpinDetector::inspect(Thread& thread, std::uint64_t value) {
  SpinState& spin = thread.spin;
  if (std::exchange(spin.steps_to_skip, 0) != 0) {
    spin.seen = {};
    spin.distinct = 0;
  }
  const Operation& operation = thread.operation;
  const std::uint64_t last_read =
      std::exchange(spin.last_read, operation.kind == EventKind::read ? operation.address : 0);
  // At -O0 a polling loop goes through hundreds of temporaries, which say nothing either way. But
  // `++counter` by itself is work, and reading one flag over and over is a wait, wherever they
  // live.
  const bool stands_alone = last_read == operation.address && spin.temporaries <= 1;
  if (is_plain_access(operation.kind) && !stands_alone &&
      thread.stack.contains(operation.address)) {
    if (++spin.temporaries > kMostTemporaries) {
      progress(thread);
      return pace_sampling(thread);
    }
    if (spinning(thread)) note_repeat(thread);
    return;
  }
  spin.temporaries = 0;
  switch (operation.kind) {
    case EventKind::write:
    case EventKind::start:
    case EventKind::spawn:
    case EventKind::join:
    case EventKind::finish:
    case EventKind::arrive:
    case EventKind::free:
    case EventKind::signal:
    case EventKind::kill:
    case EventKind::cancel:
    case EventKind::send: progress(thread); return pace_sampling(thread);
    default: break;
  }

  const std::uint64_t step = hash_of_step(thread);
  const std::uint64_t hash = (step + stable(value)) * kGoldenRatio;
  std::uint64_t& word = spin.seen[hash >> 60];
  const std::uint64_t bit = std::uint64_t{1} << (hash >> 54) % 64;
  if ((word & bit) != 0) {
    if (spin.repeats++ == 0) spin.loop = spin.next_proof = 0;
    spin.loop |= std::uint64_t{1} << (step >> 58);
    if (spinning(thread)) spin.calm_steps = spin.sampled_steps = 0;
    return note_repeat(thread);
  }
  if (++spin.distinct == kLongestLoop) {
    spin.seen = {};
    spin.distinct = 0;
  }
  word |= bit;
  progress(thread);
  pace_sampling(thread);
}

void SpinDetector::note_repeat(const Thread& thread) {
  if (stalled_++ == 0) {
    yields_ = sleeps_ = polls_ = next_scan_ = next_comparison_ = 0;
    everyone_spins_ = false;
    ready_age_.reset();
    memory_.reset();
  }
  const EventKind kind = thread.operation.kind;
  const bool sleeps = kind == EventKind::sleep || kind == EventKind::timeout;
  sleeps_ += sleeps ? 1 : 0;
  yields_ += sleeps || kind == EventKind::yield ? 1 : 0;
  const bool looks = has_object(kind);
  polls_ += looks && thread.spin.temporaries == 0 ? 1 : 0;
}

void SpinDetector::pace_sampling(Thread& thread) {
  SpinState& spin = thread.spin;
  if (++spin.sampled_steps < kStepsOfASample || thread.loop_analyses != 0) return;
  spin.sampled_steps = 0;
  spin.steps_to_skip = spin.calm_steps;
  spin.calm_steps =
      std::min(spin.calm_steps + spin.calm_steps / 2 + kStepsOfASample, kLongestOversight);
}

SpinDetector::Presumption SpinDetector::scan(const Thread& running, const RunView& view) {
  next_scan_ = stalled_ + std::max<std::uint64_t>(kScanInterval, view.live.size());
  if (!ready_age_) ready_age_ = view.ready.age();
  everyone_spins_ = std::ranges::all_of(view.live, [&](const Thread* thread) {
    return spinning(*thread) ||
           (thread != &running && !ReadySet::could_run_since(*thread, *ready_age_));
  });
  const std::uint64_t weight =
      stalled_ + (stalled_ >= kStallOfASleeper ? kWeightOfASleep * sleeps_ : 0);
  if (!everyone_spins_ || weight < stall_limit_ / 2 || polls_ < yields_ / 2 ||
      yields_ * kMostStepsPerYield < stalled_ ||
      !std::ranges::all_of(view.sleepers, [](const Thread* thread) { return spinning(*thread); }))
    return Presumption::none;
  if (!memory_) {
    memory_ = view.memory.hash_of_shared();
    next_comparison_ = stalled_ + std::min(stall_limit_ / 2, kWarningOfALivelock);
  }
  const bool is_due = weight >= stall_limit_ && stalled_ >= next_comparison_;
  if (!is_due) {
    const bool is_near = weight + kWeightOfASleep * kWarningOfALivelock >= stall_limit_ &&
                         stalled_ + kWarningOfALivelock >= next_comparison_;
    return is_near ? Presumption::near : Presumption::none;
  }
  const std::uint64_t memory = view.memory.hash_of_shared();
  if (std::exchange(memory_, memory) == memory) return Presumption::livelock;
  next_comparison_ = stalled_ + stalled_ / 8;
  return Presumption::none;
}

}  // namespace stressmin
