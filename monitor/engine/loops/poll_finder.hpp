#pragma once

#include <bitset>
#include <cstdint>
#include <memory>
#include <vector>

#include "monitor/engine/stack/location_resolver.hpp"

namespace stressmin {

/// Follows a thread whose turn has run out, to find the head of its loop: the outermost step that
/// reads the same value again and again, outside any lock. To leave the thread there splits none of
/// its operations.
class PollFinder {
 public:
  explicit PollFinder(LocationResolver& resolver) : resolver_(resolver) {}

  void begin(Thread& thread);

  /// The thread has taken the run's step number `step`, which has given it `size` bytes of `input`.
  void note(const Thread& thread, std::uint64_t step, std::uint64_t input, std::size_t size,
            bool changes_memory);

  /// Returns null if the thread has read nothing again and again.
  std::unique_ptr<PollingLoop> finish(Thread& thread);

 private:
  struct Candidate {
    LoopPoint point;
    PollingLoop::Read read;
    std::uint64_t rank = 0;
    std::uint64_t last_step = 0;
    std::uint64_t shortest_lap = UINT64_MAX;
    std::uint64_t longest_lap = 0;
    std::uint32_t passes = 0;
    bool has_changed = false;
  };

  /// No run may depend on address randomization, which leaves only offsets in pages as they are.
  static std::size_t bit_of(std::uintptr_t address) { return address % 4096; }

  LocationResolver& resolver_;
  std::vector<Candidate> candidates_;  // a hash table, in which the better of two rivals stays
  std::bitset<4096> written_;
  PollingLoop::Code code_;
  std::uintptr_t shallowest_ = 0;
};

}  // namespace stressmin
