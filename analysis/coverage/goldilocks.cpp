// The metrics of GoldiLocks (Elmas, Qadeer and Tasiran). A variable's lockset begins as the thread
// that last accessed it. It then takes in each lock or atomic that a member releases, and each
// thread that acquires a member, is spawned or woken by one, or joins one.

#include <algorithm>

#include "analysis/coverage/metrics.hpp"

namespace stressmin {
namespace {

/// A set that has grown for this long says nothing new, and going on would take quadratic time.
constexpr std::size_t kMostUpdates = 64;

/// By GoldiState, from the noise paper's section 5.5.1.
constexpr auto kWeights = std::to_array<std::uint32_t>({1, 5, 5, 10});

/// Works out locksets lazily, from the list of synchronizations.
class Locksets {
 public:
  explicit Locksets(const Scene& scene) : scene_(scene), threads_(scene.thread_count()) {}

  void follow(const Deed& deed) {
    const bool starts_or_joins = deed.kind == EventKind::start || deed.kind == EventKind::join;
    if (starts_or_joins || acquires_object(deed) || releases_object(deed) ||
        scene_.waker_of(deed) != 0)
      updates_.push_back(&deed);
  }

  /// Now, of a variable whose last access was this.
  std::uint64_t since(const Deed* access) {
    if (access == nullptr) return 0;
    ++epoch_;
    names_.assign(1, scene_.thread_of(*access));
    threads_[access->thread] = {epoch_, access->time};
    const auto first = std::ranges::upper_bound(updates_, access->time, {}, &Deed::time);
    for (const Deed* deed :
         std::span(first, updates_.end())
             .first(std::min<std::size_t>(updates_.end() - first, kMostUpdates))) {
      if (threads_[deed->thread].epoch != epoch_ && lets_thread_in(*deed)) {
        threads_[deed->thread] = {epoch_, deed->time};
        names_.push_back(scene_.thread_of(*deed));
      }
      if (threads_[deed->thread].epoch == epoch_ && releases_object(*deed) &&
          std::exchange(objects_[deed->object], epoch_) != epoch_) {
        names_.push_back(scene_.object_of(*deed));
      }
    }
    return name_of_set(names_);
  }

 private:
  struct Membership {
    std::uint32_t epoch = 0;
    Time since = 0;
  };

  [[nodiscard]] bool was_member(Time time) const {
    const Membership& membership = threads_[scene_.history()[time].thread];
    return time != 0 && membership.epoch == epoch_ && membership.since <= time;
  }

  bool lets_thread_in(const Deed& deed) {
    if (deed.kind == EventKind::start) return was_member(scene_.previous_of(deed));
    if (deed.kind == EventKind::join) return threads_[deed.peer].epoch == epoch_;
    return was_member(scene_.waker_of(deed)) ||
           (acquires_object(deed) && objects_[deed.object] == epoch_);
  }

  const Scene& scene_;
  std::vector<const Deed*> updates_;
  std::uint32_t epoch_ = 0;  // the members are what is marked with it
  std::vector<Membership> threads_;
  PerObject<std::uint32_t> objects_;
  std::vector<Name> names_;
};

bool share_a_lock(const History& history, const Deed& a, const Deed& b) {
  const auto is_held_by_b = [&](Time mine) {
    return mine != 0 && (history[mine].object == history[b.outer_lock].object ||
                         history[mine].object == history[b.inner_lock].object);
  };
  return is_held_by_b(a.outer_lock) || is_held_by_b(a.inner_lock);
}

/// Calls `visit` with each access, and the one before it to the same variable.
void for_each_access(const Scene& scene, Locksets& locksets, auto visit) {
  PerObject<const Deed*> latest;
  for (const Deed& deed : scene.deeds()) {
    locksets.follow(deed);
    if (is_plain_access(deed.kind) && scene.is_access(deed))
      visit(deed, std::exchange(latest[deed.object], &deed));
  }
}

}  // namespace

void measure_goldilock(const Scene& scene, const TaskSink& add) {
  Locksets locksets(scene);
  for_each_access(scene, locksets, [&](const Deed& deed, const Deed* last) {
    add({{place_of(deed), scene.object_of(deed), locksets.since(last)}, {scene.thread_of(deed)}});
  });
}

void measure_goldilock_sc(const Scene& scene, const TaskSink& add) {
  Locksets locksets(scene);
  for_each_access(scene, locksets, [&](const Deed& deed, const Deed* last) {
    GoldiState state = GoldiState::lockset;
    if (scene.ends_race(deed)) {
      state = GoldiState::error;
    } else if (last == nullptr || last->thread == deed.thread) {
      state = GoldiState::same_thread;
    } else if (share_a_lock(scene.history(), *last, deed)) {
      state = GoldiState::same_lock;
    }
    add({{place_of(deed), scene.object_of(deed), static_cast<std::uint64_t>(state),
          state == GoldiState::lockset ? locksets.since(last) : 0},
         {scene.thread_of(deed)},
         kWeights.at(static_cast<std::size_t>(state))});
  });
}

}  // namespace stressmin
