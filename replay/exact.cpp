#include "replay/exact.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace stressmin {
namespace {

class ExactScheduler : public Scheduler {
 public:
  ExactScheduler(std::span<const Choice> choices, bool has_stall)
      : choices_(choices), has_stall_(has_stall), later_(choices.size()) {
    terms.sees_loops = true;
    for (auto index = static_cast<std::uint32_t>(choices.size()); index-- > 0;) {
      later_[index] = std::exchange(progress_[choices[index].thread].next, index);
      if (choices[index].names_thread()) progress_[ThreadKey{choices[index].value}];
    }
  }

  void spawned(ThreadIndex thread, ThreadKey key) override {
    const auto found = progress_.find(key);
    if (found == progress_.end()) return;
    found->second.thread = thread;
    by_thread_.resize(thread + 1);
    by_thread_[thread] = &found->second;
  }

  Grant next(const Point& point, const Threads& threads) override {
    ThreadIndex chosen = kNone;
    while (const Choice* choice = take_due(threads, [](const Choice&) { return true; })) {
      const ThreadIndex thread = choice->chooses_thread() ? thread_of(*choice) : kNone;
      if (thread != kNone && (threads.enabled(thread) || (choice->kind == Choice::Kind::timeout &&
                                                          may_time_out(thread, threads))))
        chosen = thread;
    }
    if (chosen == kNone) chosen = default_choice(point, threads);
    return {chosen, steps_to_next_choice(chosen, threads)};
  }

  std::uint32_t choose(const OpenChoice& open, const Threads& threads) override {
    const std::optional<Choice::Kind> kind = stored_kind_of(open.kind);
    if (!kind) return 0;
    const Choice* choice = take_due(threads, [&](const Choice& each) { return each.kind == kind; });
    if (choice == nullptr) return 0;
    if (choice->names_thread()) return option_waking(open, thread_of(*choice));
    if (choice->kind == Choice::Kind::weak) return option_lagging(open, choice->value);
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(choice->value, open.options - 1));
  }

 private:
  /// A thread that the choices name.
  struct Progress {
    ThreadIndex thread = kNone;  // until it is spawned
    std::uint32_t next = kNone;  // its first choice that is still to come
  };

  /// In a changed run, the choice may meet another deadline, which the stall does not reach.
  [[nodiscard]] bool may_time_out(ThreadIndex thread, const Threads& threads) const {
    return threads.has_deadline(thread) && (!has_stall_ || threads.stall_outlasts(thread));
  }

  [[nodiscard]] Progress* progress_of(ThreadIndex thread) const {
    return thread < by_thread_.size() ? by_thread_[thread] : nullptr;
  }

  [[nodiscard]] ThreadIndex thread_of(const Choice& choice) const {
    return progress_.at(ThreadKey{choice.value}).thread;
  }

  /// Returns the running thread's next choice, if that belongs to its present position and is
  /// wanted.
  const Choice* take_due(const Threads& threads, auto is_wanted) {
    Progress* tracked = progress_of(threads.running());
    if (tracked == nullptr) return nullptr;
    const std::uint64_t position = threads.steps_of(threads.running());
    while (tracked->next != kNone && choices_[tracked->next].position < position)
      tracked->next = later_[tracked->next];
    if (tracked->next == kNone) return nullptr;
    const Choice& choice = choices_[tracked->next];
    if (choice.position != position || !is_wanted(choice)) return nullptr;
    tracked->next = later_[tracked->next];
    return &choice;
  }

  [[nodiscard]] std::uint64_t steps_to_next_choice(ThreadIndex thread,
                                                   const Threads& threads) const {
    const Progress* tracked = progress_of(thread);
    const std::uint64_t next = tracked == nullptr || tracked->next == kNone
                                   ? kUnlimited
                                   : choices_[tracked->next].position;
    const std::uint64_t position = threads.steps_of(thread) + 1;
    return next - std::min(next, position);
  }

  std::span<const Choice> choices_;
  bool has_stall_;
  std::vector<std::uint32_t> later_;  // the same thread's next choice
  std::unordered_map<ThreadKey, Progress> progress_;
  std::vector<Progress*> by_thread_;
};

class LeadScheduler final : public ExactScheduler {
 public:
  LeadScheduler(const Lead& lead, SchedulerFactory make_successor)
      : ExactScheduler(lead.choices, false), make_successor_(std::move(make_successor)) {
    terms.hands_on_at = lead.steps;
  }

  std::unique_ptr<Scheduler> successor() override { return make_successor_(); }

 private:
  SchedulerFactory make_successor_;
};

}  // namespace

std::unique_ptr<Scheduler> make_lead_scheduler(const Lead& lead, SchedulerFactory make_successor) {
  return std::make_unique<LeadScheduler>(lead, std::move(make_successor));
}

std::unique_ptr<Scheduler> make_exact_scheduler(std::span<const Choice> choices, bool has_stall) {
  return std::make_unique<ExactScheduler>(choices, has_stall);
}

}  // namespace stressmin
