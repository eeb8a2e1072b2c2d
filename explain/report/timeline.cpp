#include "explain/report/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "explain/report/contention.hpp"
#include "explain/report/critical_events.hpp"
#include "explain/report/failure_text.hpp"
#include "explain/report/focus.hpp"
#include "explain/report/folding.hpp"
#include "explain/report/stack_calls.hpp"
#include "explain/report/wording.hpp"
#include "trace/names.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {
namespace {

/// Tells for each event whether another thread had been spawned and not yet been joined.
std::vector<bool> find_company(const Run& run) {
  std::vector<bool> company;
  std::int64_t others = 0;
  for (const Event& event : run.events) {
    // Spawns and joins may lie in a gap.
    company.push_back(others > 0 || (!run.is_whole() && company.size() >= run.gaps.front().before));
    others += event.kind == EventKind::spawn ? 1 : event.kind == EventKind::join ? -1 : 0;
  }
  return company;
}

class TimelineBuilder {
 public:
  TimelineBuilder(const Run& run, std::span<const MarkedStep> marks)
      : run_(run),
        marks_(marks),
        wrappers_(run),
        contention_(run),
        company_(find_company(run)),
        unfolded_(run.calls.size(), true) {
    std::vector<std::uint32_t> began_at(run.calls.size());
    std::uint32_t last_break = 0;
    for (std::uint32_t i = 0; i < run.events.size(); ++i) {
      const Event& event = run.events[i];
      if (is_marked(i) || (i > 0 && event.thread != run.events[i - 1].thread)) last_break = i;
      if (event.kind == EventKind::call_begin) began_at[event.call] = i;
      if (event.kind == EventKind::call_end)
        unfolded_[event.call] = last_break > began_at[event.call];
    }
  }

  Timeline build() && {
    auto gap = run_.gaps.begin();
    for (std::uint32_t i = 0; i < run_.events.size(); ++i) {
      position_ = i;
      if (gap != run_.gaps.end() && gap->before == i) {
        add_gap(*gap++, run_.events[i].thread);
      } else if ((run_.events[i].flags & kPreempts) != 0 && i > 0) {
        add_preemption(run_.events[i - 1]);
      }
      add_event(i);
    }
    for (const auto& [index, thread] : threads_) finish_loop(thread);
    position_ = static_cast<std::uint32_t>(run_.events.size());
    if (run_.failure && run_.failure->kind != FailureKind::nonlinearizable)
      add_ending(*run_.failure);
    for (const MarkedStep& mark : marks_) {
      if (!mark.is_reached()) add_unreached(mark);
    }
    // A thread that only starts the others is no part of the timeline.
    std::erase_if(rows_, [&](const Row& row) { return !threads_[row.thread].has_rows; });
    for (Row& row : rows_) {
      const ThreadState& thread = threads_[row.thread];
      if (thread.has_calls && thread.acts_outside_calls) ++row.depth;
    }
    Timeline timeline{.rows = fold_lines(run_, fold_calls(std::move(rows_)))};
    for (Row& row : fold_calls(std::move(prefix_))) timeline.prefix.push_back(std::move(row.text));
    for (Row& row : observers_) timeline.observers.push_back(std::move(row.text));
    return timeline;
  }

 private:
  struct ThreadState {
    std::uint32_t depth = 0;
    bool said_something = false;  // since it was last preempted
    bool has_rows = false;        // other than spawns and remarks
    bool has_calls = false;
    bool acts_outside_calls = false;
    std::deque<std::uint64_t> recent;
    std::uint32_t streak = 0;  // of steps that are among the recent ones
    std::size_t loop_row = 0;
    std::uint64_t loop_steps = 0;
  };

  [[nodiscard]] bool is_marked(std::uint32_t event) const {
    return std::ranges::count(marks_, event, &MarkedStep::event) > 0;
  }

  [[nodiscard]] bool is_worth_a_row(std::uint32_t index) const {
    const Event& event = run_.events[index];
    const bool is_fatal = index + 1 == run_.events.size() && run_.failure &&
                          run_.failure->kind == FailureKind::memory;
    if (is_marked(index) || is_fatal || event.kind == EventKind::spawn) return true;
    if ((event.flags & (kInternal | kDeclared)) == kInternal) return false;
    if (!company_[index] || !has_user_frame(run_, event)) return false;
    if (accesses_memory(event.kind)) return contention_.at(index);
    if (event.kind == EventKind::fence) return run_.totals.weak_choices > 0;
    if (event.kind == EventKind::free) {
      return event.call != kNone || (run_.failure && run_.failure->kind == FailureKind::memory);
    }
    return is_synchronization(event.kind);
  }

  void add_event(std::uint32_t index) {
    const Event& event = run_.events[index];
    ThreadState& thread = threads_[event.thread];
    const bool folded = event.call != kNone && !unfolded_[event.call];
    if (event.kind == EventKind::call_begin) {
      const Call& call = run_.calls[event.call];
      Row row{.kind = Row::Kind::call,
              .thread = event.thread,
              .text = folded ? text_of_whole(event.call) : text_of(call),
              .event = folded ? kNone : index};
      if (call.phase != Phase::concurrent && folded)
        return (call.phase == Phase::prefix ? prefix_ : observers_).push_back(std::move(row));
      add(std::move(row));
      thread.depth = 1;
    } else if (event.kind == EventKind::call_end || event.kind == EventKind::label_end) {
      if (event.kind == EventKind::call_end && !folded) add_answer(event);
      const std::uint32_t floor = event.call == kNone ? 0 : 1;
      thread.depth = event.kind == EventKind::call_end ? 0 : std::max(thread.depth, floor + 1) - 1;
    } else if (event.kind == EventKind::label_begin) {
      if (!folded)
        add({Row::Kind::call, event.thread, thread.depth, false, "", detail_of(run_, index), "",
             index});
      ++thread.depth;
    } else if (!folded && is_worth_a_row(index) && (is_marked(index) || !repeats(event))) {
      Row row{Row::Kind::event,
              event.thread,
              thread.depth,
              is_marked(index),
              std::string(name_of(event.kind)),
              detail_of(run_, index),
              "",
              index};
      const auto mark = std::ranges::find(marks_, index, &MarkedStep::event);
      if (event.call_stack != kNone)
        locate(row, run_.call_stacks[event.call_stack], event.kind,
               mark != marks_.end() && mark->shows_library);
      add(std::move(row));
    }
  }

  void locate(Row& row, const CallStack& stack, EventKind kind, bool shows_library = false) const {
    row.frames = wrappers_.callers_of(stack, kind);
    if (shows_library || (row.marked && row.frames.empty())) row.library = stack.library;
    row.location = describe_location(run_, row.library.empty() ? row.frames : row.library);
  }

  /// Adds a step of the cause that the run has ended without.
  void add_unreached(const MarkedStep& mark) {
    // A thread that is left waiting has that step among the rows already.
    const auto is_its_wait = [&](const Waiter& waiter) {
      return waiter.thread == mark.thread && waiter.address == mark.address && !waiter.spinning;
    };
    if (run_.failure && std::ranges::any_of(run_.failure->waiters, is_its_wait)) {
      const auto ending = std::find_if(rows_.rbegin(), rows_.rend(),
                                       [&](const Row& row) { return row.thread == mark.thread; });
      ending->marked = true;
      return;
    }
    // A thread that was never started gets the column after the last.
    const ThreadIndex thread = std::min(mark.thread, static_cast<ThreadIndex>(run_.threads.size()));
    Row row{Row::Kind::remark,
            thread,
            threads_[thread].depth,
            true,
            std::string(name_of(mark.kind)),
            mark.object + (mark.object.empty() ? "" : " ") + "(not reached)"};
    locate(row, mark.call_stack, mark.kind, mark.shows_library);
    add(std::move(row));
  }

  [[nodiscard]] const Answer* answer_of(CallIndex call) const {
    if (!run_.failure || !run_.failure->violation) return nullptr;
    const std::vector<Answer>& answers = run_.failure->violation->answers;
    const auto found = std::ranges::find(answers, call, &Answer::call);
    return found == answers.end() ? nullptr : &*found;
  }

  [[nodiscard]] std::string remark_on(const Answer& answer) const {
    return run_.failure->violation->culprit == answer.call ? "  <- no serial order gives this" : "";
  }

  [[nodiscard]] std::string text_of_whole(CallIndex call) const {
    const Answer* answer = answer_of(call);
    return answer == nullptr ? text_of(run_.calls[call])
                             : with_answer(run_.calls[call], *answer) + remark_on(*answer);
  }

  void add_answer(const Event& end) {
    const Answer* answer = answer_of(end.call);
    if (answer == nullptr || (answer->text.empty() && remark_on(*answer).empty())) return;
    add({.kind = remark_on(*answer).empty() ? Row::Kind::remark : Row::Kind::ending,
         .thread = end.thread,
         .depth = 1,
         .verb = answer->kind == Answer::Kind::threw ? "throws" : "return",
         .text = std::string(answer->kind == Answer::Kind::threw ? without_message(answer->text)
                                                                 : answer->text) +
                 remark_on(*answer)});
  }

  /// From the third turn of a loop on, its steps are only counted.
  bool repeats(const Event& event) {
    constexpr std::size_t kRemembered = 32;
    ThreadState& thread = threads_[event.thread];
    const std::uint64_t signature =
        mix(mix(event.call_stack, event.call),
            mix(event.address, event.value * 64 + static_cast<std::uint64_t>(event.kind)));
    const auto seen = std::ranges::count(thread.recent, signature);
    if (seen >= 2 && (thread.loop_steps > 0 || thread.streak >= 2)) {
      if (thread.loop_steps++ == 0) {
        thread.loop_row = rows_.size();
        rows_.push_back({.kind = Row::Kind::remark,
                         .thread = event.thread,
                         .depth = thread.depth,
                         .position = position_});
      }
      thread.said_something = false;
      return true;
    }
    thread.streak = seen > 0 ? thread.streak + 1 : 0;
    thread.recent.push_back(signature);
    if (thread.recent.size() > kRemembered) thread.recent.pop_front();
    return false;
  }

  void finish_loop(const ThreadState& thread) {
    if (thread.loop_steps == 0) return;
    rows_[thread.loop_row].text =
        fmt::format("... {} like these", counted(thread.loop_steps, "more step"));
  }

  void add(Row row) {
    ThreadState& thread = threads_[row.thread];
    finish_loop(thread);
    thread.loop_steps = 0;
    thread.said_something = true;
    const bool is_event = row.kind == Row::Kind::event;
    const bool is_spawn =
        is_event && !row.marked && run_.events[row.event].kind == EventKind::spawn;
    thread.has_rows |= row.marked || (row.kind != Row::Kind::remark && !is_spawn);
    row.position = position_;
    thread.has_calls |= row.kind == Row::Kind::call;
    thread.acts_outside_calls |= is_event && row.depth == 0;
    rows_.push_back(std::move(row));
  }

  void add_gap(const Gap& gap, ThreadIndex next) {
    for (auto& [index, thread] : threads_) {
      finish_loop(thread);
      thread.loop_steps = 0;
    }
    rows_.push_back(
        {.kind = Row::Kind::remark,
         .thread = next,
         .text = fmt::format("... {} of all threads not kept", counted(gap.events, "event")),
         .position = position_});
  }

  void add_preemption(const Event& last) {
    ThreadState& thread = threads_[last.thread];
    const bool matters = run_.totals.preemptions <= kFewPreemptions && thread.has_rows;
    if (!thread.said_something && !matters) return;
    add({.kind = Row::Kind::remark,
         .thread = last.thread,
         .depth = thread.depth,
         .text = std::string(kPreempted)});
    thread.said_something = false;
  }

  void add_ending(const Failure& failure) {
    const auto add_end = [&](ThreadIndex thread, std::string text, const std::string& location,
                             CallStackIndex call_stack, EventKind kind) {
      Row row{Row::Kind::ending, thread,  threads_[thread].depth, false, "",
              std::move(text),   location};
      // A check may give a line of its own, which is not that of its stack.
      if (call_stack != kNone && location == location_of(run_, call_stack))
        locate(row, run_.call_stacks[call_stack], kind);
      add(std::move(row));
    };
    for (const Waiter& waiter : failure.waiters) {
      if (waiter.operation == EventKind::join && !threads_[waiter.thread].has_rows) continue;
      add_end(waiter.thread, describe_wait(run_, waiter), waiter.location, waiter.call_stack,
              waiter.operation);
    }
    if (failure.waiters.empty() && failure.thread != kNone &&
        (failure.thread != kMainThread || threads_[kMainThread].has_rows)) {
      const bool has_variety = failure.kind != FailureKind::misuse &&
                               failure.kind != FailureKind::race && !failure.variety.empty();
      add_end(failure.thread,
              has_variety                              ? failure.variety
              : failure.kind == FailureKind::assertion ? "check fails"
                                                       : std::string(name_of(failure.kind)),
              failure.location, failure.call_stack, failing_operation(run_));
    }
  }

  const Run& run_;
  std::span<const MarkedStep> marks_;
  Wrappers wrappers_;
  std::uint32_t position_ = 0;  // of the event in hand
  Contention contention_;
  std::vector<bool> company_;
  std::vector<bool> unfolded_;
  std::map<ThreadIndex, ThreadState> threads_;
  std::vector<Row> rows_;
  std::vector<Row> prefix_;
  std::vector<Row> observers_;
};

}  // namespace

Timeline build_timeline(const Run& run, std::span<const MarkedStep> marks, const Room& room) {
  Timeline timeline = TimelineBuilder(run, marks).build();
  focus(run, timeline, room);
  // Without a cause, nothing says which calls do not matter.
  timeline.rows = with_calls_from_stacks(run, std::move(timeline.rows), !marks.empty(), room);
  return timeline;
}

Timeline build_timeline(const Run& run, std::span<const MarkedStep> marks, std::size_t most_rows) {
  Timeline timeline = TimelineBuilder(run, marks).build();
  keep_at_most(run, timeline, most_rows);
  timeline.rows = with_calls_from_stacks(run, std::move(timeline.rows), false, {});
  return timeline;
}

}  // namespace stressmin
