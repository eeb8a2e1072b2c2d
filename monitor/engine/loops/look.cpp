#include "monitor/engine/loops/look.hpp"

#include <algorithm>

#include "trace/hash.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kMostStepsOfALap = 1 << 14;

}  // namespace

std::uint32_t& Look::bucket_for(const LoopPoint& point) {
  const std::uint64_t key = (point.return_address << 20) + point.address + (point.slot << 40);
  for (std::size_t probe = key * kGoldenRatio >> 40;; ++probe) {
    const std::size_t at = probe & (buckets_.size() - 1);
    std::uint32_t& bucket = buckets_[at];
    if (bucket >= steps.size() || steps[bucket].bucket != at) bucket = kNone;
    if (bucket == kNone || steps[bucket].point == point) return bucket;
  }
}

LoopStep* Look::enter(const LoopPoint& point) {
  if (2 * steps.size() >= buckets_.size()) {
    buckets_.assign(std::max<std::size_t>(4 * buckets_.size(), 64), kNone);
    for (std::uint32_t index = 0; index < steps.size(); ++index) {
      std::uint32_t& bucket = bucket_for(steps[index].point);
      steps[bucket = index].bucket = static_cast<std::uint32_t>(&bucket - buckets_.data());
    }
  }
  std::uint32_t& bucket = bucket_for(point);
  if (bucket != kNone) return &steps[bucket];
  if (steps.size() == kMostStepsOfALap) return nullptr;
  bucket = static_cast<std::uint32_t>(steps.size());
  return &steps.emplace_back(
      LoopStep{.point = point, .bucket = static_cast<std::uint32_t>(&bucket - buckets_.data())});
}

}  // namespace stressmin
