// One run of `dpor`. It follows its directives, and beyond them stays on a thread for as long as it
// can. It keeps a log of the steps, from which it finds the races when the run has ended.
//
// A thread is *asleep* while an earlier branch of the tree has covered every run in which it goes
// next. A run in which only such threads are left is redundant. That is no reason to abandon a
// process, so the default schedule takes it to its end.

#include <algorithm>
#include <bit>

#include "search/dpor/lap_watcher.hpp"
#include "search/dpor/race_finder.hpp"
#include "search/schedulers/schedulers.hpp"
#include "trace/generated.hpp"

namespace stressmin {
namespace dpor {
namespace {

ThreadIndex lowest_of(ThreadMask threads) {
  return threads == 0 ? kNone : static_cast<ThreadIndex>(std::countr_zero(threads));
}

class DporScheduler final : public Scheduler, private AnalysisListener {
 public:
  DporScheduler(const strategy::Dpor& dpor, const Plan& plan, FeedbackSink& sink)
      : sink_(sink),
        directives_(dpor.directives),
        first_new_step_(dpor.first_new_step),
        early_timeouts_(plan.scenario.nondeterminism.early_timeouts),
        is_generated_(generated::objects_of(plan.scenario) != nullptr),
        keeps_picks_(is_generated_ || plan.schedule.hints.keeps_picks),
        log_(plan),
        laps_(plan.schedule.hints.special_places) {
    terms.needs_locations = terms.sees_loops = true;
  }

  AnalysisListener* listen_before(AnalysisListener* analyses) override {
    analyses_ = analyses;
    return this;
  }

  void spawned(ThreadIndex thread, ThreadKey /*key*/) override {
    if (thread >= kMostDporThreads) stop_logging(kTooLarge);
    if (!is_logging_) return;
    log_.add_thread();
    laps_.add_thread();
    last_steps_.push_back(0);
  }

  Grant next(const Point& point, const Threads& threads) override {
    if (is_logging_) end_step(threads);
    if (is_logging_) {
      laps_.arrive(point, threads);
      const ThreadIndex thread = choose_thread(threads);
      if (thread != kNone) {
        begin_step(thread, false, threads);
        return {thread};
      }
    }
    return {default_choice(point, threads), kUnlimited};
  }

  bool accept(ThreadIndex due, const Threads& threads) override {
    if (is_logging_) end_step(threads);
    if (!is_logging_) return true;
    const ThreadIndex wanted = read_directives();
    if (log_.size() + 1 == first_new_step_ && wanted != kNone && wanted != due) {
      stop_logging(kLostBranch);
    } else {
      if (threads.enabled(due)) gaps_ |= kCutLoop;
      cut_off_ = 0;
      begin_step(due, true, threads);
    }
    return true;
  }

  std::uint32_t choose(const OpenChoice& choice, const Threads& threads) override {
    if (!is_logging_ || choice.options <= 1) return 0;
    if (choice.kind == OpenChoice::Kind::pick) laps_.note_effect(threads.running());
    if (choice.kind == OpenChoice::Kind::pick && keeps_picks_) return 0;
    const std::uint32_t number = choices_of_step_++;
    const StepNumber step = log_.size();
    if (directives_.empty() || directives_.front().step != step) {
      if (step >= first_new_step_)
        log_.add_choice(choice, number, threads.pending(threads.running()));
      return 0;
    }
    if (directives_.front().subject != number) return 0;
    const std::uint32_t option = std::min(directives_.front().option, choice.options - 1);
    directives_ = directives_.subspan(1);
    return option;
  }

  void end_run(const Threads& threads) override {
    if (is_logging_ && log_.threads() > 0) note_library_call(threads);
    if (is_logging_) log_.add_pending_steps(threads);
    if (log_.threads() == 0) log_.add_thread();
    if (steps_ < first_new_step_) gaps_ |= kLostBranch;
    if (steps_ >= first_new_step_) send_races(log_, first_new_step_, unseen_threads(), sink_);
    if ((laps_.loose() & (is_logging_ ? laps_.parked() : laps_.stale())) != 0) gaps_ |= kCutLoop;
    if (laps_.has_hidden_a_lock()) gaps_ |= kCutLoop;
    if (log_.depends_on_timing()) gaps_ |= kTiming;
    if (log_.depends_on_heap_policy() && !is_generated_) sink_.write(feedback::HeapReuseMatters());
    for (const LocationId place : log_.missing_places()) sink_.write(feedback::SpecialPlace{place});
    if (const std::optional<LocationId> poll = laps_.new_poll())
      sink_.write(feedback::SpecialPlace{*poll});
    if (gaps_ != 0) sink_.write(feedback::Gaps{gaps_});
    sink_.write(feedback::RacesSent{!is_logging_});
  }

 private:
  /// Returns the threads that the end of the process has cut off, and those that were parked in a
  /// loop that might have ended.
  [[nodiscard]] std::vector<Unseen> unseen_threads() const {
    std::vector<Unseen> unseen;
    for (ThreadIndex thread = 0; thread < last_steps_.size(); ++thread) {
      if (is_logging_ && (cut_off_ & mask_of(thread)) != 0) unseen.push_back({steps_, thread});
      if (laps_.may_end_by_itself(thread) && last_steps_[thread] < steps_)
        unseen.push_back({last_steps_[thread] + 1, thread});
    }
    return unseen;
  }

  void begin_step(ThreadIndex thread, bool is_forced, const Threads& threads) {
    threads_ = &threads;
    choices_of_step_ = 0;
    const bool is_late_lap = laps_.spins_on(thread);
    if ((laps_.parked() & mask_of(thread)) != 0) {
      laps_.release(thread);
      // The earlier branches of this step have had the thread parked, and so cover nothing.
      if (log_.size() == last_steps_[thread] && was_directed_) wake(asleep_);
    }
    const bool ends_a_wait = !early_timeouts_ && !threads.enabled(thread);
    log_.begin_step({.thread = thread,
                     .enabled = is_forced ? 0 : enabled_,
                     .asleep = asleep_,
                     .is_forced = is_forced || ends_a_wait,
                     .is_late_lap = is_late_lap},
                    threads.pending(thread));
    steps_ = last_steps_[thread] = log_.size();
    wake(mask_of(thread));
  }

  /// Wakes the threads whose next step conflicts with the one that has just been taken.
  void end_step(const Threads& threads) {
    log_.end_step(threads);
    note_library_call(threads);
    ThreadMask woken = 0;
    for (const Directive* sleeper : sleepers_) {
      for (const Touch& touch : log_.touches_of(log_.size()))
        woken |= conflict(touch, sleeper->touch) ? mask_of(sleeper->subject) : 0;
      if (sleeper->touch.size == Touch::kEverything) woken |= mask_of(sleeper->subject);
    }
    wake(woken);
    if (log_.size() < kMostDporSteps) return;
    const ThreadIndex running = threads.running();
    const bool is_endless = laps_.spins_on(running) && enabled_ != mask_of(running);
    if (is_endless) sink_.write(feedback::SpecialPlace{laps_.endless_place(running)});
    stop_logging(is_endless ? kCutLoop : kTooLarge);
  }

  void note_library_call(const Threads& threads) {
    if (threads.take_library_call() && log_.add_library_call()) laps_.note_input(threads.running());
  }

  void wake(ThreadMask threads) {
    if ((asleep_ & threads) == 0) return;
    asleep_ &= ~threads;
    std::erase_if(sleepers_,
                  [&](const Directive* each) { return (mask_of(each->subject) & threads) != 0; });
  }

  /// Puts threads to sleep for the next step, and returns the one that is to take it, or kNone.
  ThreadIndex read_directives() {
    ThreadIndex wanted = kNone;
    const StepNumber step = log_.size() + 1;
    for (; !directives_.empty(); directives_ = directives_.subspan(1)) {
      const Directive& directive = directives_.front();
      if (directive.step > step ||
          (directive.step == step && directive.kind == Directive::Kind::choose))
        break;
      if (directive.kind == Directive::Kind::run) wanted = directive.subject;
      if (directive.kind != Directive::Kind::sleep) continue;
      asleep_ |= mask_of(directive.subject);
      sleepers_.push_back(&directive);
    }
    return wanted;
  }

  /// Returns kNone if the rest of the run has nothing new to show.
  ThreadIndex choose_thread(const Threads& threads) {
    const ThreadIndex wanted = read_directives();
    ThreadMask enabled = 0;
    ThreadMask exiting = 0;
    for (const ThreadIndex thread : threads.all_enabled()) {
      enabled |= mask_of(thread);
      if (threads.pending(thread).kind == EventKind::exit) exiting |= mask_of(thread);
    }
    enabled_ = enabled;
    const ThreadMask awake = enabled & ~asleep_;
    const ThreadMask free = awake & ~laps_.parked();
    was_directed_ = wanted != kNone;
    ThreadIndex thread = kNone;
    if (wanted != kNone && can_follow(wanted, awake, threads)) {
      thread = wanted;
    } else if (wanted != kNone && log_.size() + 1 == first_new_step_) {
      stop_logging(kLostBranch);
      return kNone;
    } else if (const ThreadMask working = free & ~exiting; working != 0) {
      // To end the process before other threads have had their steps can show nothing new.
      thread = (working & mask_of(threads.running())) != 0 ? threads.running() : lowest_of(working);
    } else if ((enabled & asleep_) == 0 && laps_.stale() == 0) {
      thread = lowest_of(free != 0 ? free : awake & laps_.releasable());
      // Only the engine can tell whether such a thread has to go on before a deadline comes.
      if (thread == kNone && laps_.waiting() != 0) gaps_ |= kCutLoop;
      if (thread == kNone && laps_.waiting() == 0) thread = threads.next_deadline();
    } else {
      thread = lowest_of(awake & laps_.releasable());
    }
    if (thread == kNone) {
      log_.add_pending_steps(threads);
      stop_logging(0);
    } else {
      cut_off_ = free & ~mask_of(thread);
    }
    return thread;
  }

  [[nodiscard]] bool can_follow(ThreadIndex thread, ThreadMask awake,
                                const Threads& threads) const {
    if ((awake & mask_of(thread)) != 0)
      return (laps_.parked() & ~laps_.releasable() & mask_of(thread)) == 0;
    return early_timeouts_ && thread < threads.count() && (asleep_ & mask_of(thread)) == 0 &&
           threads.has_deadline(thread);
  }

  void stop_logging(GapSet gaps) {
    if (std::exchange(is_logging_, false)) gaps_ |= gaps;
  }

  // It hears each operation, and passes it on to the analyses.

  [[nodiscard]] bool wants_stacks() const override {
    return analyses_ != nullptr && analyses_->wants_stacks();
  }
  [[nodiscard]] bool wants_origins() const override {
    return analyses_ != nullptr && analyses_->wants_origins();
  }
  [[nodiscard]] bool is_full() const override {
    return !is_logging_ && (analyses_ == nullptr || analyses_->is_full());
  }
  [[nodiscard]] bool has_just_raced() const override {
    return analyses_ != nullptr && analyses_->has_just_raced();
  }
  void on_thread(ThreadIndex thread, ThreadKey key) override {
    if (analyses_ != nullptr) analyses_->on_thread(thread, key);
  }
  void on_origin(const Origin& origin) override {
    if (analyses_ != nullptr) analyses_->on_origin(origin);
  }
  const Failure* on_event(const AnalysisEvent& event) override {
    if (is_logging_ && threads_ != nullptr) {
      log_.add_event(event, *threads_);
      laps_.note_event(event, *threads_);
    } else if (is_logging_) {
      log_.add_event_of_set_up(event);
    }
    return analyses_ == nullptr ? nullptr : analyses_->on_event(event);
  }
  void on_wake(ThreadIndex waker, ThreadIndex woken) override {
    if (is_logging_ && woken < log_.threads()) {
      log_.add_wake(woken);
      laps_.note_effect(waker);
    }
    if (analyses_ != nullptr) analyses_->on_wake(waker, woken);
  }
  void on_fresh_memory(std::uint64_t address, std::uint64_t size) override {
    if (analyses_ != nullptr) analyses_->on_fresh_memory(address, size);
  }
  void on_allocation(std::uint64_t address, std::uint64_t size) override {
    if (is_logging_) log_.add_allocation(address, size);
  }
  void on_benign_memory(std::uint64_t address, std::uint64_t size) override {
    if (analyses_ != nullptr) analyses_->on_benign_memory(address, size);
  }

  FeedbackSink& sink_;
  AnalysisListener* analyses_ = nullptr;
  const Threads* threads_ = nullptr;
  std::span<const Directive> directives_;  // that are still to come
  StepNumber first_new_step_;
  bool early_timeouts_;
  bool is_generated_;
  bool keeps_picks_;
  StepLog log_;
  LapWatcher laps_;
  std::vector<const Directive*> sleepers_;
  std::vector<StepNumber> last_steps_;  // of each thread
  ThreadMask enabled_ = 0;
  ThreadMask asleep_ = 0;
  ThreadMask cut_off_ = 0;  // the threads that could have taken the last step too
  StepNumber steps_ = 1;    // that have been taken and logged
  std::uint32_t choices_of_step_ = 0;
  GapSet gaps_ = 0;
  bool was_directed_ = false;  // at the last choice of a thread
  bool is_logging_ = true;
};

}  // namespace
}  // namespace dpor

std::unique_ptr<Scheduler> make_scheduler(const strategy::Dpor& dpor, const Plan& plan,
                                          FeedbackSink& sink) {
  return std::make_unique<dpor::DporScheduler>(dpor, plan, sink);
}

}  // namespace stressmin
