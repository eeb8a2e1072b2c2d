#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "schedule/plan.hpp"

namespace stressmin {

/// Which thread of this run plays which thread of a guide. They are matched by identity, since
/// their indices differ as soon as one thread is removed.
class Cast {
 public:
  explicit Cast(const Guide& guide) : actors_(guide.threads.size(), kNone) {
    parts_by_key_.reserve(guide.threads.size());
    for (const ThreadRecord& thread : guide.threads) {
      parts_by_key_.emplace_back(thread.key, parts_by_key_.size());
    }
    std::ranges::sort(parts_by_key_);
  }

  void spawned(ThreadIndex thread, ThreadKey key) {
    const auto found = std::ranges::lower_bound(parts_by_key_, key, {}, &Entry::first);
    const bool has_part = found != parts_by_key_.end() && found->first == key;
    parts_.push_back(has_part ? found->second : kNone);
    if (has_part) actors_[found->second] = thread;
  }

  /// The run's thread for a thread of the guide, or kNone if that has not been spawned.
  [[nodiscard]] ThreadIndex actor(ThreadIndex part) const {
    return part == kNone ? kNone : actors_[part];
  }

  /// The guide's thread for a thread of the run, or kNone.
  [[nodiscard]] ThreadIndex part(ThreadIndex actor) const { return parts_[actor]; }

 private:
  using Entry = std::pair<ThreadKey, ThreadIndex>;

  std::vector<Entry> parts_by_key_;
  std::vector<ThreadIndex> actors_;
  std::vector<ThreadIndex> parts_;
};

}  // namespace stressmin
