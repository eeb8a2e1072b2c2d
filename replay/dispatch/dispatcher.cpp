#include "replay/dispatch/dispatcher.hpp"

#include <utility>

#include "replay/dispatch/offered.hpp"

namespace stressmin {

void Dispatcher::begin(Scheduler& scheduler, std::span<const Constraint> constraints) {
  holds_.constrain(constraints);
  adopt(scheduler, 0);
  successor_.reset();
  choices_ = 0;
}

void Dispatcher::hand_on(const Threads& threads) {
  std::unique_ptr<Scheduler> successor = scheduler_->successor();
  if (successor == nullptr) return;
  adopt(*successor, threads.steps());
  successor_ = std::move(successor);
  for (ThreadIndex thread = 0; thread < threads.count(); ++thread)
    scheduler_->spawned(thread, threads.key_of(thread));
}

void Dispatcher::adopt(Scheduler& scheduler, std::uint64_t step) {
  scheduler_ = &scheduler;
  holds_.adopt(scheduler.terms, step);
  turn_ = {};
  granted_ = 0;
  ends_at_opening_ = false;
}

ThreadIndex Dispatcher::take(ThreadIndex thread, const Threads& threads) {
  granted_ = 0;
  if (holds_.are_in_use()) holds_.note_step(thread, threads);
  return scheduler_->accept(thread, threads) ? thread : kNone;
}

void Dispatcher::end_turn(const Point& point) {
  const Holds::Favour turn = std::exchange(turn_, {});
  if (turn.next != kNone && turn.thread == point.thread && holds_.favour.thread == kNone)
    holds_.favour = {turn.next, 0, turn.next_turn, turn.is_undisturbed};
}

ThreadIndex Dispatcher::next_among_offered(const Point& point, const Operation& operation,
                                           const Threads& threads, bool hides_waits) {
  const std::uint64_t changes = holds_.changes();
  if (holds_.are_in_use()) {
    if (holds_.end_the_run(threads)) return kNone;
    if (turn_.thread != kNone &&
        (point.thread != turn_.thread || point.gives_way() || granted_ == 0) &&
        !terms().hides(operation))
      end_turn(point);
    holds_.arrive(point, threads, !turn_.is_undisturbed);
    if (const ThreadIndex insider = holds_.insider_to_run(point, threads); insider != kNone)
      return take(insider, threads);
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
      if (thread == favour.thread) {
        granted_ = favour.turn - 1;
        turn_ = favour;
      }
      ends_at_opening_ = false;
    } else if (!seen.can_continue && offered.other(0) == kNone) {
      granted_ = 0;
      if (thread = holds_.sleeper_to_outlast(threads); thread != kNone)
        return take(thread, threads);
      if (thread = holds_.give_up_one(threads); thread != kNone) continue;
      thread = holds_.end_standstill(threads);
      return thread != kNone ? take(thread, threads)
                             : take_or_put_off(default_choice(point, threads), threads);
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
