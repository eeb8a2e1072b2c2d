#include "explain/facts/locks.hpp"

#include <algorithm>

#include "explain/facts/guards.hpp"
#include "explain/facts/patterns.hpp"
#include "trace/locks.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

class LockReviewer {
 public:
  LockReviewer(const IndexedRun& indexed, const CriticalOrdering& ordering)
      : failing_(indexed),
        first_(ordering.steps.front()),
        last_(ordering.steps.back()),
        intruders_(std::span(ordering.steps).subspan(1, ordering.steps.size() - 2)) {}

  [[nodiscard]] std::optional<Mistake> review() const {
    if (std::optional<Mistake> mistake = change_behind_a_waiter()) return mistake;
    std::optional<Mistake> race;
    for (const CriticalStep* own : {&first_, &last_}) {
      for (const CriticalStep& intruder : intruders_) {
        if (!own->is_reached() || is_bookkeeping(failing_, own->event) ||
            !races(failing_, own->event, intruder.event))
          continue;
        if (std::optional<Mistake> mistake = breach_of_guard(failing_, own->event, intruder.event))
          return mistake;
        const bool begins_there = own == &first_ || intruder.kind == EventKind::free;
        if (begins_there && is_plain_access(first_.kind) && !is_atomic_access(last_.kind) &&
            !race && !is_last_guarded())
          race = unguarded(*own, intruder);
      }
    }
    return race ? race : lock_let_go();
  }

 private:
  /// Returns whether the last step shares a lock with the one that it comes too late for.
  [[nodiscard]] bool is_last_guarded() const {
    return last_.is_reached() &&
           std::ranges::any_of(failing_.locks_at(last_.event), [&](std::uint32_t lock) {
             return failing_.lock_at(intruders_.back().event, failing_[lock].address) != kNone ||
                    failing_.lock_at(intruders_.front().event, failing_[lock].address) != kNone;
           });
  }

  /// A waiter holds its mutex from its check to its wait, so that nothing can change in between.
  [[nodiscard]] std::optional<Mistake> change_behind_a_waiter() const {
    const CriticalStep& change = intruders_.front();
    if (last_.kind != EventKind::wait || !last_.is_reached() || !only_reads(first_.kind) ||
        !changes_variable(failing_[change.event]))
      return std::nullopt;
    const std::uint64_t mutex = failing_[last_.event].value;
    const std::uint32_t lock = failing_.lock_at(first_.event, mutex);
    if (lock == kNone || lock != failing_.lock_at(last_.event, mutex)) return std::nullopt;
    Mistake mistake = missing_lock(failing_, change.event, first_.event, mutex);
    // It is enough to take the mutex between the change and its notify.
    const std::uint32_t notify = failing_.own_after(change.event, [&](const Event& event) {
      return is_notify(event.kind) && event.address == last_.address;
    });
    if (notify > last_.event) return mistake;
    const Frames frames = change.call_stack.source;
    if (const auto common = common_frame(frames, failing_.frames_of(notify))) {
      mistake.function = function_of(provider_of_lock(frames.subspan(common->in_first)));
      mistake.caller.clear();
      mistake.callee.clear();
    }
    return mistake;
  }

  [[nodiscard]] std::optional<Mistake> unguarded(const CriticalStep& own,
                                                 const CriticalStep& intruder) const {
    Frames frames = first_.call_stack.source;
    if (const auto common = common_frame(frames, last_.call_stack.source))
      frames = frames.subspan(common->in_first);
    // No lock helps a thread whose object is freed by code that knows nothing of it.
    const auto ends_object = [&](const CriticalStep& step) {
      return is_part_of_destruction(failing_, step.event) &&
             std::ranges::count(step.call_stack.source, function_of(frames),
                                &SourceLine::function) == 0;
    };
    if (std::ranges::any_of(intruders_, ends_object)) return std::nullopt;
    return no_lock(own, intruder, frames);
  }

  /// A thread takes an object out of a list under the lock, and frees it later.
  [[nodiscard]] bool has_had_lock(const CriticalStep& intruder, std::uint64_t lock) const {
    if (intruder.kind != EventKind::free) return failing_.lock_at(intruder.event, lock) != kNone;
    return failing_.use_from(lock, first_.event, [&](const Event& event) {
      return event.thread != first_.thread && takes_lock(event.kind);
    }) < intruder.event;
  }

  [[nodiscard]] std::optional<Mistake> lock_let_go() const {
    if (!only_reads(first_.kind) || !last_.is_reached()) return std::nullopt;
    for (const std::uint32_t lock : failing_.locks_at(first_.event)) {
      const std::uint64_t address = failing_[lock].address;
      const std::uint32_t again = failing_.lock_at(last_.event, address);
      if (again == kNone || again == lock || !has_had_lock(intruders_.front(), address)) continue;
      const std::uint32_t unlock = failing_.own_after(first_.event, [&](const Event& event) {
        return event.kind == EventKind::unlock && event.address == address;
      });
      const Frames frames = first_.call_stack.source;
      const std::optional<CommonFrame> common = common_frame(frames, last_.call_stack.source);
      if (unlock > last_.event || !common) continue;
      return Mistake{.kind = Mistake::Kind::lock_let_go,
                     .steps = {first_, failing_.step(unlock), last_},
                     .function = frames[common->in_first].function,
                     .lock = object_of(failing_.run(), lock)};
    }
    return std::nullopt;
  }

  const IndexedRun& failing_;
  const CriticalStep& first_;
  const CriticalStep& last_;
  std::span<const CriticalStep> intruders_;
};

}  // namespace

std::optional<Mistake> mistake_of_locking(const IndexedRun& failing,
                                          const CriticalOrdering& ordering) {
  return LockReviewer(failing, ordering).review();
}

std::uint32_t approach_to(const IndexedRun& indexed, std::uint32_t event, std::uint32_t later) {
  for (const std::uint32_t lock : indexed.locks_at(event)) {
    const std::uint32_t need =
        indexed.use_from(indexed[lock].address, event, [&](const Event& other) {
          return other.thread != indexed[event].thread && is_lock_traffic(other.kind);
        });
    if (later == kNone || need <= later) return lock;
  }
  return event;
}

}  // namespace stressmin
