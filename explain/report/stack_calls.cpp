#include "explain/report/stack_calls.hpp"

#include <algorithm>
#include <map>

#include "explain/report/wording.hpp"
#include "trace/frames.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// Of the calls around all of a thread's rows, only so many innermost ones are shown.
constexpr std::size_t kMostCommonCalls = 3;

/// So many events before a row are searched for a return from its calls.
constexpr std::uint32_t kEventsSearchedForReturns = 512;

/// A function, and the line that it was called from.
struct StackCall {
  bool operator==(const StackCall& other) const {
    return callee->function == other.callee->function && same_line(*caller, *other.caller);
  }

  const SourceLine* callee;
  const SourceLine* caller;
};

using CallPath = std::vector<StackCall>;  // outermost first

CallPath path_of(Frames user, Frames library = {}) {
  CallPath path;
  const SourceLine* caller = nullptr;
  for (const Frames frames : {user, library}) {
    for (auto frame = frames.rbegin(); frame != frames.rend(); caller = &*frame++) {
      // A lambda in the line of its call, such as the predicate of a wait, reads as part of the
      // caller.
      const bool is_in_line = caller != nullptr && frame->function.ends_with("<lambda>") &&
                              frame->line == caller->line && frame->file == caller->file;
      if (caller != nullptr && !frame->function.empty() && !is_in_line)
        path.push_back({&*frame, caller});
    }
  }
  return path;
}

std::size_t common_length(const CallPath& a, const CallPath& b) {
  return static_cast<std::size_t>(std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first -
                                  a.begin());
}

class CallUnfolder {
 public:
  CallUnfolder(const Run& run, std::vector<Row> rows, bool folds, std::size_t longest_chain)
      : run_(run),
        longest_chain_(longest_chain),
        rows_(std::move(rows)),
        paths_(rows_.size()),
        unfolded_(rows_.size(), SIZE_MAX) {
    std::map<ThreadIndex, std::vector<std::size_t>> by_thread;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (rows_[i].frames.empty() && rows_[i].library.empty()) continue;
      paths_[i] = path_of(rows_[i].frames, rows_[i].library);
      by_thread[rows_[i].thread].push_back(i);
    }
    for (const auto& [thread, own] : by_thread) {
      std::size_t common = paths_[own.front()].size();
      std::size_t deepest = 0;
      for (const std::size_t i : own) {
        common = std::min(common, common_length(paths_[own.front()], paths_[i]));
        deepest = std::max(deepest, paths_[i].size());
      }
      // The outer calls give way to the inner ones, which would otherwise only be counted.
      const std::size_t room = longest_chain_ - std::min(longest_chain_ - 1, deepest - common);
      threads_[thread].hidden = common - std::min({common, kMostCommonCalls, room});
      if (folds) limit_unfolding(own);
    }
  }

  std::vector<Row> unfold() && {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      Row& row = rows_[i];
      ThreadState& thread = threads_[row.thread];
      if (row.kind == Row::Kind::call) {
        thread.open.clear();
        thread.marked_depth = row.depth + 1;
      } else if (row.frames.empty() && row.library.empty()) {
        if (row.kind == Row::Kind::remark && !thread.open.empty())
          row.depth = std::max(row.depth, thread.last_depth);
      } else if (!enter_calls(i, thread)) {
        continue;
      }
      result_.push_back(std::move(row));
    }
    return std::move(result_);
  }

 private:
  struct ThreadState {
    std::size_t hidden = 0;  // the outermost calls, which have no rows
    CallPath open;
    std::vector<std::uint32_t>
        depths;  // of the rows inside each open call, from that of the marked call
    std::uint32_t marked_depth = UINT32_MAX;
    std::uint32_t last_depth = 0;
    std::uint32_t last_event = 0;
  };

  /// Each of a thread's rows stays visible in the calls that it shares with an anchor next to it.
  void limit_unfolding(const std::vector<std::size_t>& own) {
    const auto is_anchor = [&](std::size_t at) {
      const std::size_t i = own[at];
      const auto is_preemption = [&](const Row& row) {
        return row.thread == rows_[i].thread && row.text == kPreempted;
      };
      const auto begin = rows_.begin() + static_cast<std::ptrdiff_t>(i);
      const auto end = at + 1 < own.size()
                           ? rows_.begin() + static_cast<std::ptrdiff_t>(own[at + 1])
                           : rows_.end();
      return rows_[i].marked || rows_[i].kind == Row::Kind::ending ||
             std::any_of(begin, end, is_preemption) ||
             (rows_[i].event != kNone && run_.events[rows_[i].event].kind == EventKind::wait);
    };
    std::vector<bool> anchors(own.size());
    for (std::size_t at = 0; at < own.size(); ++at) {
      anchors[at] = is_anchor(at);
      unfolded_[own[at]] = threads_[rows_[own[at]].thread].hidden;
    }
    for (const bool forwards : {true, false}) {
      const CallPath* anchor = nullptr;
      for (std::size_t step = 0; step < own.size(); ++step) {
        const std::size_t at = forwards ? step : own.size() - 1 - step;
        if (anchors[at]) anchor = &paths_[own[at]];
        if (anchor != nullptr)
          unfolded_[own[at]] =
              std::max(unfolded_[own[at]], common_length(*anchor, paths_[own[at]]));
      }
    }
  }

  /// Returns how many of its open calls the thread has stayed in up to the row's event.
  [[nodiscard]] std::size_t calls_still_open(const Row& row, const ThreadState& thread) const {
    std::size_t open = thread.open.size();
    const std::uint32_t end =
        std::min(row.position, static_cast<std::uint32_t>(run_.events.size()));
    for (std::uint32_t index =
             std::max(thread.last_event + 1, end - std::min(end, kEventsSearchedForReturns));
         index < end && open > 0; ++index) {
      const Event& event = run_.events[index];
      if (event.thread != row.thread || event.call_stack == kNone ||
          run_.call_stacks[event.call_stack].source.empty())
        continue;
      const CallStack& stack = run_.call_stacks[event.call_stack];
      open = std::min(open, common_length(thread.open, path_of(stack.source, stack.library)));
    }
    return open;
  }

  /// Adds the rows of the calls that row `i` is the first in. Returns false if the last of them
  /// stands for the row.
  bool enter_calls(std::size_t i, ThreadState& thread) {
    Row& row = rows_[i];
    // The row of a marked call already says which function its body calls.
    const std::size_t hidden =
        std::max<std::size_t>(thread.hidden, row.depth >= thread.marked_depth ? 1 : 0);
    CallPath path = paths_[i];
    const std::size_t unfolded = std::max(unfolded_[i], hidden);
    const bool is_folded = unfolded < path.size();
    if (is_folded) path.resize(unfolded + 1);

    const std::size_t kept =
        std::min(common_length(thread.open, path), calls_still_open(row, thread));
    thread.depths.resize(kept);
    const std::size_t first_shown = std::max(kept, hidden);
    const std::size_t chain = path.size() - std::min(path.size(), first_shown);
    const std::size_t counted_only = chain > longest_chain_ ? chain - longest_chain_ + 1 : 0;
    for (std::size_t level = kept; level < path.size(); ++level) {
      const std::uint32_t depth = thread.depths.empty() ? 0 : thread.depths.back();
      const bool is_counted = level > first_shown && level <= first_shown + counted_only;
      const bool has_row = level >= hidden && (!is_counted || level == first_shown + 1);
      thread.depths.push_back(depth + (has_row ? 1 : 0));
      if (has_row)
        result_.push_back(call_row(row, path[level], depth, is_counted ? counted_only : 0));
    }
    thread.open = std::move(path);
    if (row.event != kNone) thread.last_event = row.event;
    row.depth += thread.depths.empty() ? 0 : thread.depths.back();
    thread.last_depth = row.depth - (is_folded ? 1 : 0);
    return !is_folded;
  }

  [[nodiscard]] Row call_row(const Row& inner, StackCall call, std::uint32_t depth,
                             std::size_t counted_only) const {
    Row row{.kind = Row::Kind::call, .thread = inner.thread, .depth = inner.depth + depth};
    if (counted_only > 0) {
      row.text = "... " + counted(counted_only, "more call");
      return row;
    }
    const std::string& function = call.callee->function;
    row.text =
        function.ends_with(')') && !function.ends_with("operator()") ? function : function + "()";
    row.location = location_of(run_, *call.caller);
    const auto caller = std::ranges::find(inner.frames, call.caller,
                                          [](const SourceLine& frame) { return &frame; });
    row.frames = {caller, inner.frames.end()};
    return row;
  }

  const Run& run_;
  std::size_t longest_chain_;
  std::vector<Row> rows_;
  std::vector<CallPath> paths_;
  std::vector<std::size_t> unfolded_;  // how many of each row's calls are unfolded
  std::map<ThreadIndex, ThreadState> threads_;
  std::vector<Row> result_;
};

}  // namespace

std::vector<Row> with_calls_from_stacks(const Run& run, std::vector<Row> rows, bool folds,
                                        const Room& room) {
  return CallUnfolder(run, std::move(rows), folds, room.calls_in_a_row).unfold();
}

}  // namespace stressmin
