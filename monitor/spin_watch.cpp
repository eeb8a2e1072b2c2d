#include "monitor/spin_watch.hpp"

#include <algorithm>

#include "monitor/address_space.hpp"
#include "monitor/unwind.hpp"

namespace stressmin {
namespace {

/// With an eighth of its bits set, the filter will not take new steps for a run of repeats.
constexpr std::uint32_t kLongestLoop = 128;

/// A thread that stays on its own stack for longer than this is computing.
constexpr std::uint32_t kMostTemporaries = 1000;

/// A proof is tried this early only if a deadline might be reached by it.
constexpr std::uint64_t kStallBeforeLivelock = 2048;
constexpr std::uint32_t kRoundsBeforeJump = 2;
constexpr std::uint32_t kRoundsBeforeLivelock = 4;

/// The first turn of a loop may still differ from the next, by what it left in dead stack slots.
constexpr std::uint32_t kMissesAllowed = 2;

/// Drops the bits that address randomization changes from what may be a pointer.
std::uint64_t stable(std::uint64_t value) { return value >> 46 == 1 ? value % kPageSize : value; }

std::uint64_t hash_of_step(const Thread& thread) {
  const std::uint64_t place = (thread.caller.return_address() % kPageSize) << 8 |
                              static_cast<std::uint64_t>(thread.operation.kind);
  return (stable(thread.operation.address) << 20 | place) * kGoldenRatio;
}

std::uint64_t state_of(const Thread& thread) {
  return hash_thread_state(thread.caller, thread.stack) + thread.spin.scratch_registers;
}

}  // namespace

bool SpinWatch::is_in_loop(const Thread& thread) {
  const Operation& next = thread.operation;
  return (is_plain_access(next.kind) && thread.stack.contains(next.address)) ||
         (thread.spin.loop >> (hash_of_step(thread) >> 58) & 1) != 0;
}

void SpinWatch::reset(std::uint64_t stall_limit) {
  *this = {};
  stall_limit_ = stall_limit;
}

void SpinWatch::watch(Thread& thread, std::uint64_t value) {
  SpinState& spin = thread.spin;
  if (std::exchange(spin.unwatched_steps, 0) != 0) {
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
    if (++spin.temporaries > kMostTemporaries) return progress(thread);
    if (spinning(thread)) ++stalled_;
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
    case EventKind::send: progress(thread); return;
    case EventKind::yield:
    case EventKind::sleep:
    case EventKind::timeout: ++yields_; break;
    default: break;
  }

  const std::uint64_t step = hash_of_step(thread);
  const std::uint64_t hash = (step + stable(value)) * kGoldenRatio;
  std::uint64_t& word = spin.seen[hash >> 60];
  const std::uint64_t bit = std::uint64_t{1} << (hash >> 54) % 64;
  if ((word & bit) != 0) {
    ++spin.repeats;
    spin.loop |= std::uint64_t{1} << (step >> 58);
    ++stalled_;
    return;
  }
  if (++spin.distinct == kLongestLoop) {
    spin.seen = {};
    spin.distinct = 0;
  }
  word |= bit;
  progress(thread);
}

SpinWatch::Verdict SpinWatch::examine(Thread& running, const Scene& scene) {
  if (!examining_) {
    examining_ = true;
    next_scan_ = next_proof_ = yields_ = rounds_completed_ = memories_seen_ = 0;
    age_at_stall_ = scene.ready.age();
    ++round_;
  }
  const bool scans = stalled_ >= next_scan_;
  if (scans) {
    next_scan_ = stalled_ + std::max<std::uint64_t>(kScanInterval, scene.live.size());
    everyone_spins_ = std::ranges::all_of(scene.live, [&](const Thread* thread) {
      return spinning(*thread) || (thread != &running && !can_run(*thread));
    });
  }
  if (!everyone_spins_) return {};
  if (scans && has_yielded_too_long(scene)) return {.livelock = true, .presumed = true};
  if (stalled_ < next_proof_ || (scene.sleepers.empty() && stalled_ < kStallBeforeLivelock)) {
    return {};
  }
  return try_to_prove(running) || scans ? conclude(running, scene) : Verdict{};
}

bool SpinWatch::try_to_prove(Thread& thread) {
  SpinState& spin = thread.spin;
  SpinState::Anchor& anchor = spin.anchor;
  if (spin.proven_round == round_ || !thread.caller) return false;
  // The anchor is the loop's shallowest point: above it, the runtime's own frames leave no litter.
  if (anchor.round != round_ || thread.caller.slot() > anchor.slot) {
    anchor = {round_, thread.caller.slot(), thread.caller.return_address(), thread.operation.kind,
              state_of(thread)};
    spin.took_input = false;
    return false;
  }
  if (thread.caller.slot() != anchor.slot || thread.operation.kind != anchor.kind ||
      thread.caller.return_address() != anchor.return_address) {
    return false;
  }
  const std::uint64_t state = state_of(thread);
  if (std::exchange(anchor.state, state) == state && !spin.took_input) {
    spin.proven_round = round_;
    return true;
  }
  if (++anchor.misses > kMissesAllowed) {
    next_proof_ = 2 * stalled_;
    rounds_completed_ = 0;
    ++round_;
  }
  return false;
}

SpinWatch::Verdict SpinWatch::conclude(const Thread& running, const Scene& scene) {
  const auto unproven = [&](const Thread* thread) { return thread->spin.proven_round != round_; };
  if (std::ranges::any_of(scene.live, [&](const Thread* thread) {
        return (thread == &running || can_run(*thread)) && unproven(thread);
      })) {
    return {};
  }
  if (scene.memory.exists() && !has_seen_memory_before(scene) && rounds_completed_ > 0) {
    // Threads that poll under one mutex take a few rounds to come by a state again.
    if (memories_seen_ > memories_.size() / 2) next_proof_ = 2 * stalled_;
    ++round_;
    return {};
  }
  // A later round shows that no thread was about to react to another's last write.
  if (rounds_completed_ + 1 >= kRoundsBeforeJump) {
    const auto due = std::find_if(scene.sleepers.rbegin(), scene.sleepers.rend(), unproven);
    if (due != scene.sleepers.rend()) return {.due = *due};
  }
  if (++rounds_completed_ >= kRoundsBeforeLivelock && stalled_ >= kStallBeforeLivelock) {
    return {.livelock = true};
  }
  if (rounds_completed_ >= kRoundsBeforeLivelock) next_proof_ = kStallBeforeLivelock;
  ++round_;
  return {};
}

bool SpinWatch::has_seen_memory_before(const Scene& scene) {
  std::uint64_t hash = scene.memory.hash_of_shared();
  for (const Thread* thread : scene.live)
    hash += scene.memory.hash_of_locals(*thread, thread->spin.proven_round != round_);
  const auto known =
      std::span(memories_).first(std::min<std::size_t>(memories_seen_, memories_.size()));
  if (std::ranges::count(known, hash) > 0) return true;
  memories_[memories_seen_++ % memories_.size()] = hash;
  return false;
}

/// A thread behind a mutex that a spinner keeps taking and releasing will get its turn.
bool SpinWatch::can_run(const Thread& thread) const {
  return ReadySet::is_enabled(thread) ||
         (thread.wait.queue != nullptr && thread.wait.queue->last_open > age_at_stall_);
}

bool SpinWatch::has_yielded_too_long(const Scene& scene) const {
  constexpr std::uint64_t kMostStepsPerYield = 2000;
  return stalled_ >= stall_limit_ && yields_ * kMostStepsPerYield >= stalled_ &&
         std::ranges::all_of(scene.sleepers,
                             [](const Thread* thread) { return spinning(*thread); });
}

}  // namespace stressmin
