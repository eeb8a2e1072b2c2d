#include "replay/dispatch/dispatcher.hpp"

#include "replay/dispatch/offered.hpp"

namespace stressmin {

void Dispatcher::begin(Scheduler& scheduler, std::span<const Constraint> constraints) {
  holds_.constrain(constraints);
  adopt(scheduler);
  successor_.reset();
  choices_ = 0;
}

void Dispatcher::hand_on() {
  successor_ = scheduler_->long_run_scheduler();
  if (successor_ != nullptr) adopt(*successor_);
}

void Dispatcher::adopt(Scheduler& scheduler) {
  scheduler_ = &scheduler;
  holds_.adopt(scheduler.terms);
  granted_ = 0;
  ends_at_opening_ = false;
}

bool Dispatcher::impose(ThreadIndex thread, const Threads& threads) {
  granted_ = 0;
  if (holds_.are_in_use()) holds_.note_step(thread, threads);
  return scheduler_->accept(thread, threads);
}

ThreadIndex Dispatcher::next_among_offered(const Point& point, const Operation& operation,
                                           const Threads& threads, bool hides_waits) {
  const auto imposed = [&](ThreadIndex thread) { return impose(thread, threads) ? thread : kNone; };
  const std::uint64_t changes = holds_.changes();
  if (holds_.are_in_use()) {
    if (holds_.end_the_run(threads)) return kNone;
    holds_.arrive(point, threads);
    if (const ThreadIndex owner = holds_.owner_to_run(point, threads); owner != kNone)
      return imposed(owner);
  }

  const Offered offered(threads, holds_, hides_waits, point.waiting ? point.thread : kNone);
  Holds::Favour& favour = holds_.favour;
  Point seen = point;
  // To the scheduler, a thread that waits has yielded and is blocked.
  if (hides_waits && point.waiting) seen = {point.thread, false, false, true};
  ThreadIndex thread = kNone;
  do {
    if (holds_.holds(point.thread))
      seen = {.thread = point.thread, .can_continue = false, .is_held = true};
    if (holds_.changes() != changes) granted_ = 0;
    if (favour.thread != kNone && offered.enabled(favour.thread)) {
      thread = stays(seen, operation, threads) ? point.thread : favour.thread;
      if (thread == favour.thread) granted_ = favour.turn - 1;
      ends_at_opening_ = false;
    } else if (!seen.can_continue && offered.other(0) == kNone) {
      granted_ = 0;
      if (thread = holds_.give_up_one(threads); thread != kNone) continue;
      thread = holds_.end_standstill(threads);
      return imposed(thread != kNone ? thread : default_choice(point, threads));
    } else {
      thread = ask(seen, operation, offered, threads);
      if (favour.thread != kNone) granted_ = 0;
    }
  } while (thread != kNone && holds_.stop(thread, threads));
  if (thread == kNone || !holds_.are_in_use()) return thread;

  const std::uint64_t before = holds_.changes();
  const bool was_held = holds_.holds(thread);
  holds_.note_step(thread, threads);
  if (holds_.changes() != before && !was_held) {
    granted_ = favour.delay;
    ends_at_opening_ = false;
  }
  return thread;
}

}  // namespace stressmin
