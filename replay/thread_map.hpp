#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "replay/plan/plan.hpp"

namespace stressmin {

/// Which thread of this run plays which thread of a guide. They are matched by identity, since
/// their indices differ as soon as one thread is removed.
class ThreadMap {
 public:
  explicit ThreadMap(const Guide& guide) : in_run_(guide.threads.size(), kNone) {
    by_key_.reserve(guide.threads.size());
    for (const ThreadRecord& thread : guide.threads) {
      by_key_.emplace_back(thread.key, by_key_.size());
    }
    std::ranges::sort(by_key_);
  }

  void spawned(ThreadIndex thread, ThreadKey key) {
    const auto found = std::ranges::lower_bound(by_key_, key, {}, &KeyedIndex::first);
    const bool is_in_guide = found != by_key_.end() && found->first == key;
    in_guide_.push_back(is_in_guide ? found->second : kNone);
    if (is_in_guide) in_run_[found->second] = thread;
  }

  /// Returns the run's thread for a thread of the guide, or kNone if that has not been spawned.
  [[nodiscard]] ThreadIndex in_run(ThreadIndex in_guide) const {
    return in_guide == kNone ? kNone : in_run_[in_guide];
  }

  /// Returns the guide's thread for a thread of the run, or kNone.
  [[nodiscard]] ThreadIndex in_guide(ThreadIndex in_run) const { return in_guide_[in_run]; }

 private:
  using KeyedIndex = std::pair<ThreadKey, ThreadIndex>;

  std::vector<KeyedIndex> by_key_;
  std::vector<ThreadIndex> in_run_;
  std::vector<ThreadIndex> in_guide_;
};

}  // namespace stressmin
