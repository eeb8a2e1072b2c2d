#include "explain/report/focus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "explain/report/wording.hpp"
#include "trace/locks.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// A timeline of up to so many rows and threads is shown whole, and one without marks keeps so
/// many.
constexpr std::size_t kRowsOfAShortTimeline = 16;
constexpr std::size_t kThreadsOfAShortTimeline = 3;
constexpr std::size_t kRowsWithoutMarks = 30;

/// Up to so many calls are the reduced test itself, and are always shown.
constexpr std::size_t kMostCallsShown = 12;

/// Returns text such as "4,210 steps of 8 threads" for the events [begin, end). `column` is the
/// thread in whose column the text will stand, if any.
std::string describe_steps(const Run& run, std::uint32_t begin, std::uint32_t end,
                           ThreadIndex column) {
  const std::uint64_t steps =
      number_of(run, end) - (begin == 0 ? 0 : number_of(run, begin - 1) + 1);
  if (steps != end - begin) return counted(steps, "step") + " of all threads";
  std::set<ThreadIndex> threads;
  for (std::uint32_t index = begin; index < end; ++index) threads.insert(run.events[index].thread);
  if (threads.size() > 1)
    return counted(steps, "step") + " of " + counted(threads.size(), "thread");
  if (threads.empty() || *threads.begin() == column) return counted(steps, "more step");
  return counted(steps, "step") + " of " + thread_name(*threads.begin());
}

/// Replaces each stretch of rows that is not kept by a line that counts its steps.
void keep_only(const Run& run, Timeline& timeline, const std::vector<bool>& is_kept) {
  const auto all_events = static_cast<std::uint32_t>(run.events.size());
  std::vector<Row> kept;
  std::uint32_t shown_until = 0;
  bool has_skipped = false;
  for (std::size_t i = 0; i < is_kept.size(); ++i) {
    Row& row = timeline.rows[i];
    has_skipped |= !is_kept[i] && row.kind != Row::Kind::ending;
    if (!is_kept[i]) continue;
    const std::uint32_t position = std::clamp(row.position, shown_until, all_events);
    const bool has_steps =
        number_of(run, position) > (shown_until == 0 ? 0 : number_of(run, shown_until - 1) + 1);
    if (std::exchange(has_skipped, false) && has_steps) {
      if (kept.empty()) {
        timeline.before = describe_steps(run, 0, position, kNone);
      } else {
        const ThreadIndex column =
            shown_until < position && run.events[shown_until].thread == kept.back().thread
                ? kept.back().thread
                : row.thread;
        kept.push_back({.kind = Row::Kind::remark,
                        .thread = column,
                        .depth = column == row.thread ? row.depth : kept.back().depth,
                        .text = "... " + describe_steps(run, shown_until, position, column)});
      }
    }
    shown_until = row.event == kNone ? position : row.event + 1;
    kept.push_back(std::move(row));
  }
  if (has_skipped &&
      number_of(run, all_events) > (shown_until == 0 ? 0 : number_of(run, shown_until - 1) + 1))
    timeline.after = describe_steps(run, shown_until, all_events, kNone);
  timeline.rows = std::move(kept);
}

class Focuser {
 public:
  Focuser(const Run& run, const std::vector<Row>& rows, std::size_t most_context)
      : run_(run), rows_(rows), most_context_(most_context), is_kept_(rows.size()) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!rows[i].marked) continue;
      is_kept_[i] = true;
      threads_.insert(rows[i].thread);
      first_ = std::min(first_, i);
      if (rows[i].event == kNone) continue;
      last_ = i;
      objects_.insert(run.events[rows[i].event].address);
    }
  }

  std::vector<bool> choose() && {
    keep_preemptions();
    if (run_.totals.preemptions <= kFewPreemptions) keep_every_preemption();
    keep_context();
    keep_endings();
    keep_calls();
    return std::move(is_kept_);
  }

 private:
  /// Each thread of the cause shows where it is left after a marked step, or last before one.
  void keep_preemptions() {
    std::map<ThreadIndex, std::size_t>
        unanswered;  // a thread's marked row, until its next preemption
    for (std::size_t i = first_; i <= last_; ++i) {
      if (rows_[i].marked) unanswered[rows_[i].thread] = i;
      if (rows_[i].text == kPreempted && unanswered.erase(rows_[i].thread) != 0) is_kept_[i] = true;
    }
  }

  /// Where there is room, each is shown with the last step that its thread has taken.
  void keep_every_preemption() {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (rows_[i].text != kPreempted || is_kept_[i]) continue;
      is_kept_[i] = true;
      if (i > 0 && most_context_ > 0 && rows_[i - 1].thread == rows_[i].thread)
        is_kept_[i - 1] = true;
    }
  }

  /// Keeps all steps of the cause's threads among the marked ones, or else those on the same
  /// objects.
  void keep_context() {
    for (const bool only_same_objects : {false, true}) {
      std::vector<std::size_t> context;
      for (std::size_t i = first_; i <= last_ && context.size() <= most_context_; ++i) {
        const Row& row = rows_[i];
        const bool has_object =
            row.kind == Row::Kind::event && objects_.contains(run_.events[row.event].address);
        if (!is_kept_[i] && threads_.contains(row.thread) && (has_object || !only_same_objects))
          context.push_back(i);
      }
      if (context.size() > (only_same_objects ? most_context_ / 2 : most_context_)) continue;
      for (const std::size_t i : context) is_kept_[i] = true;
      if (!only_same_objects) keep_first_lock();
      return;
    }
  }

  /// An unlock among the rows makes sense only with its lock.
  void keep_first_lock() {
    if (rows_[first_].event == kNone) return;
    const std::vector<std::uint32_t> held =
        locks_held(run_, rows_[first_].thread, rows_[first_].event);
    if (held.empty()) return;
    const auto lock = static_cast<std::size_t>(std::ranges::find(rows_, held.back(), &Row::event) -
                                               rows_.begin());
    if (lock >= first_ || first_ - lock > most_context_ / 2) return;
    for (std::size_t i = lock; i < first_; ++i) is_kept_[i] = threads_.contains(rows_[i].thread);
  }

  void keep_endings() {
    const bool is_hang = run_.failure && !run_.failure->waiters.empty();
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Row& row = rows_[i];
      if (row.kind == Row::Kind::ending &&
          (threads_.contains(row.thread) || (!is_hang && row.thread != kMainThread)))
        is_kept_[i] = true;
    }
  }

  void keep_calls() {
    const bool keeps_all = run_.totals.calls <= kMostCallsShown;
    std::map<ThreadIndex, std::vector<std::size_t>> open;  // the call rows that a thread is inside
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Row& row = rows_[i];
      if (row.kind == Row::Kind::remark && !row.marked) continue;
      std::vector<std::size_t>& calls = open[row.thread];
      while (!calls.empty() && rows_[calls.back()].depth >= row.depth) calls.pop_back();
      const bool is_label =
          row.event != kNone && run_.events[row.event].kind == EventKind::label_begin;
      if (row.kind == Row::Kind::call && keeps_all && !is_label) is_kept_[i] = true;
      if (is_kept_[i]) {
        for (const std::size_t call : calls) is_kept_[call] = true;
      }
      if (row.kind == Row::Kind::call) calls.push_back(i);
    }
  }

  const Run& run_;
  const std::vector<Row>& rows_;
  std::size_t most_context_;
  std::vector<bool> is_kept_;
  std::set<ThreadIndex> threads_;
  std::set<std::uint64_t> objects_;
  std::size_t first_ = SIZE_MAX;  // of the marked rows
  std::size_t last_ = 0;          // of those that have been reached
};

}  // namespace

void focus(const Run& run, Timeline& timeline, const Room& room) {
  const std::vector<Row>& rows = timeline.rows;
  if (std::ranges::none_of(rows, &Row::marked)) {
    if (room.rows_of_context == 0) return keep_at_most(run, timeline, kRowsOfAShortTimeline);
    if (rows.size() > 2 * kRowsWithoutMarks) keep_at_most(run, timeline, kRowsWithoutMarks);
    return;
  }
  std::set<ThreadIndex> threads;
  for (const Row& row : rows) threads.insert(row.thread);
  // Every call and result of a generated test is part of its counterexample.
  const std::size_t most_rows =
      run.failure && run.failure->violation ? 2 * kRowsWithoutMarks : kRowsOfAShortTimeline;
  if (rows.size() <= most_rows &&
      (threads.size() <= kThreadsOfAShortTimeline || most_rows != kRowsOfAShortTimeline))
    return;
  keep_only(run, timeline, Focuser(run, rows, room.rows_of_context).choose());
}

void keep_at_most(const Run& run, Timeline& timeline, std::size_t most_rows) {
  const std::vector<Row>& rows = timeline.rows;
  if (rows.size() <= most_rows) return;
  std::vector<std::size_t> centres = {rows.size() - 1};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].marked) centres.push_back(i);
  }
  const std::size_t reach = most_rows / (2 * centres.size() - 1);
  std::vector<bool> is_kept(rows.size());
  for (const std::size_t centre : centres) {
    for (std::size_t i = centre + 1 - std::min(centre + 1, std::max<std::size_t>(reach, 1));
         i < std::min(centre + reach + 1, rows.size()); ++i)
      is_kept[i] = true;
  }
  keep_only(run, timeline, is_kept);
}

}  // namespace stressmin
