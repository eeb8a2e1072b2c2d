#include "monitor/engine/loops/poll_finder.hpp"

#include <algorithm>
#include <tuple>

#include "monitor/engine/loops/loop_prover.hpp"
#include "monitor/engine/memory/address_space.hpp"

namespace stressmin {
namespace {

constexpr int kCandidateBits = 8;
constexpr std::uint32_t kPassesOfAPoll = 3;

/// Without optimization, an atomic load or a look at the clock lies some frames below its loop.
constexpr std::uint64_t kDepthOfAWrapper = 512;

/// Higher for a step that is more likely the head of the loop, and 0 for one that cannot be.
std::uint64_t rank_of(const Thread& thread, const LoopPoint& point) {
  switch (point.kind) {
    case EventKind::atomic_load:
    case EventKind::atomic_update:
    case EventKind::clock: return point.slot + kDepthOfAWrapper;
    case EventKind::read: return thread.stack.contains(point.address) ? 0 : point.slot + 1;
    case EventKind::lock:
    case EventKind::lock_shared:
    case EventKind::try_lock: return point.slot;
    default: return 0;
  }
}

}  // namespace

void PollFinder::begin(Thread& thread) {
  candidates_.assign(1 << kCandidateBits, {});
  written_.reset();
  code_.reset();
  shallowest_ = 0;
  thread.examine_by(kPollFinder);
}

void PollFinder::note(const Thread& thread, std::uint64_t step, std::uint64_t input,
                      std::size_t size, bool changes_memory) {
  const LoopPoint point = loop_point_of(thread);
  code_.set(PollingLoop::bit_of(point.return_address));
  shallowest_ = std::max(shallowest_, point.slot);
  if (changes_memory) return static_cast<void>(written_.set(bit_of(point.address)));
  const std::uint64_t rank = rank_of(thread, point);
  if (rank == 0 || !thread.caller) return;
  const std::uint64_t key = (point.return_address % kPageSize) << 12 | point.address % kPageSize;
  Candidate& candidate =
      candidates_[(key + (point.slot << 24)) * kGoldenRatio >> (64 - kCandidateBits)];
  if (candidate.point != point) {
    if (rank < candidate.rank || (rank == candidate.rank && candidate.passes > 1)) return;
    const bool is_guarded =
        thread.mutexes + thread.read_locks.size() > (takes_lock(point.kind) ? 1 : 0);
    candidate = {.point = point,
                 .read = {.address = point.address,
                          .value = input,
                          .size = static_cast<std::uint8_t>(size),
                          .is_guarded = is_guarded},
                 .rank = rank,
                 .last_step = step,
                 .passes = 1};
    return;
  }
  candidate.has_changed |= candidate.read.value != input;
  const std::uint64_t lap = step - std::exchange(candidate.last_step, step);
  candidate.shortest_lap = std::min(candidate.shortest_lap, lap);
  candidate.longest_lap = std::max(candidate.longest_lap, lap);
  if (++candidate.passes != kPassesOfAPoll || candidate.has_changed) return;
  candidate.read.poll = {
      .stack_hash = resolver_.locate(thread).stack_hash,
      .instruction = static_cast<std::uint16_t>(point.return_address % kPageSize),
      .kind = point.kind};
}

std::unique_ptr<PollingLoop> PollFinder::finish(Thread& thread) {
  constexpr std::uint64_t kLongestTightLap = 255;
  thread.release_from(kPollFinder);
  std::erase_if(candidates_, [&](const Candidate& candidate) {
    return candidate.passes < kPassesOfAPoll || candidate.has_changed ||
           (candidate.read.size != 0 && written_.test(bit_of(candidate.point.address)));
  });
  // Among steps of one frame, that of the outermost loop comes least often.
  std::ranges::sort(candidates_, std::greater(), [](const Candidate& candidate) {
    return std::tuple(candidate.rank, candidate.shortest_lap, candidate.last_step);
  });
  const auto head = std::ranges::find(candidates_, false,
                                      [](const Candidate& each) { return each.read.is_guarded; });
  if (head == candidates_.end()) return nullptr;
  auto loop = std::make_unique<PollingLoop>();
  for (Candidate& candidate : candidates_) {
    if (candidate.shortest_lap == candidate.longest_lap &&
        candidate.longest_lap <= kLongestTightLap)
      candidate.read.poll.lap = static_cast<std::uint8_t>(candidate.longest_lap);
    if (candidate.read.size != 0 && loop->read_count < loop->reads.size())
      loop->reads[loop->read_count++] = candidate.read;
  }
  loop->head = head->point;
  loop->poll = head->read.poll;
  loop->lap = head->longest_lap;
  loop->code = code_;
  loop->shallowest = shallowest_;
  return loop;
}

}  // namespace stressmin
