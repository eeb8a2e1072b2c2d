#include "replay/exact.hpp"

#include "replay/cast.hpp"

namespace stressmin {
namespace {

class ExactScheduler final : public Scheduler {
 public:
  explicit ExactScheduler(const Guide& guide) : steps_(guide.steps), cast_(guide) {}

  void spawned(ThreadIndex thread, ThreadKey key) override { cast_.spawned(thread, key); }

  ThreadIndex next(const Point& /*point*/, const Threads& threads) override {
    return follow(threads);
  }

  ThreadIndex next_when_idle(ThreadIndex /*due*/, const Threads& threads) override {
    return follow(threads);
  }

  ThreadIndex choose_waiter(std::span<const ThreadIndex> waiters) override {
    return cast_.waiter_for(steps_[taken_ - 1].woken, waiters);
  }

  bool choose_spurious() override { return steps_[taken_ - 1].spurious; }

 private:
  /// A step that can be taken is taken even if it differs, and the run ends at the next one. That
  /// way the differing event is recorded, and the user can be shown both.
  ThreadIndex follow(const Threads& threads) {
    if (differed_ || taken_ == steps_.size()) return kNone;
    const Step& step = steps_[taken_++];
    const ThreadIndex thread = cast_.actor(step.thread);
    if (thread == kNone) return kNone;
    if (!threads.enabled(thread)) return threads.has_deadline(thread) ? thread : kNone;
    const Operation& actual = threads.pending(thread);
    differed_ = actual.kind != step.kind || actual.site != step.site || actual.call != step.call;
    return thread;
  }

  std::span<const Step> steps_;
  Cast cast_;
  std::size_t taken_ = 0;
  bool differed_ = false;
};

}  // namespace

std::unique_ptr<Scheduler> make_exact_scheduler(const Schedule& schedule) {
  return std::make_unique<ExactScheduler>(schedule.guide);
}

}  // namespace stressmin
