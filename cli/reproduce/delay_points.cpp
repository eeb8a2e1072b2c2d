#include "cli/reproduce/delay_points.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "explain/facts/indexed_run.hpp"
#include "explain/report/critical_events.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// More delays than this would hardly ever come in their order.
constexpr std::size_t kMostDelayPoints = 8;

/// A step that matters to the order of the threads.
struct Mark {
  CriticalStep step;
  bool is_hold = false;
  std::uint32_t before = kNone;  // the event after which a held thread was left
};

/// Returns "next" for "Node#2.next", and "slots" for "queue.slots[3]".
std::string last_name_in(const std::string& object) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const std::string path =
      object.substr(0, object.ends_with(']') ? object.rfind('[') : object.size());
  return {std::find_if_not(path.rbegin(), path.rend(), is_letter).base(), path.end()};
}

class PointFinder {
 public:
  explicit PointFinder(const Trace& trace) : trace_(trace), run_(trace.run), indexed_(trace.run) {}

  [[nodiscard]] std::vector<DelayPoint> find() const {
    std::vector<DelayPoint> points;
    std::map<ThreadIndex, std::uint32_t> last_turns;
    std::uint32_t turn = 0;
    const std::vector<Mark> marks = all_marks();
    for (const Mark& mark : marks) {
      const bool takes_over = &mark != marks.data() && (&mark - 1)->step.thread != mark.step.thread;
      turn += takes_over ? 1 : 0;
      const std::uint32_t last = std::exchange(last_turns[mark.step.thread], turn);
      if (takes_over || mark.is_hold)
        points.push_back({mark.is_hold ? lines_of_hold(mark) : lines_of_turn(mark.step),
                          std::max(turn - last, 1U), mark.is_hold});
    }
    for (auto point = points.begin(); points.size() > kMostDelayPoints && point != points.end();)
      point = point->is_hold ? point + 1 : points.erase(point);
    points.erase(points.begin(), points.end() - static_cast<std::ptrdiff_t>(
                                                    std::min(points.size(), kMostDelayPoints)));
    return points;
  }

 private:
  [[nodiscard]] std::vector<Mark> all_marks() const {
    std::vector<Mark> marks;
    const std::vector<MarkedStep> critical = critical_steps(trace_);
    for (std::uint32_t index = 1; index < indexed_.size(); ++index) {
      if ((indexed_[index].flags & kPreempts) == 0 || !interrupts(run_, index)) continue;
      marks.push_back({next_step_of(indexed_[index - 1].thread, index, critical), true, index - 1});
      marks.push_back({step_at(run_, index - 1)});
      marks.push_back({step_at(run_, index)});
    }
    if (const ThreadIndex stalled = run_.stall.thread; stalled != kNone) {
      const std::uint32_t from = std::min(event_numbered(run_, run_.stall.step), indexed_.size());
      const CriticalStep step = next_step_of(stalled, from, critical);
      if (std::ranges::none_of(marks, [&](const Mark& mark) {
            return mark.is_hold && mark.step.thread == stalled && mark.step.event == step.event;
          }))
        marks.push_back({step, true});
    }
    for (const MarkedStep& step : critical) marks.push_back({step});
    std::ranges::stable_sort(
        marks, {}, [](const Mark& mark) { return std::pair(mark.step.event, !mark.is_hold); });
    return marks;
  }

  static bool has_line(const Run& run, const Event& event) {
    return event.call_stack != kNone && !run.call_stacks[event.call_stack].source.empty() &&
           event.kind != EventKind::wake && !is_call_edge(event.kind);
  }

  /// The run may have ended without that step. The hold, the cause or the passing run then knows
  /// it.
  [[nodiscard]] CriticalStep next_step_of(ThreadIndex thread, std::uint32_t from,
                                          std::span<const MarkedStep> critical) const {
    for (std::uint32_t index = from; index < indexed_.size(); ++index) {
      if (indexed_[index].thread == thread && has_line(run_, indexed_[index]))
        return step_at(run_, index);
    }
    const ThreadKey key = run_.threads[thread].key;
    for (std::size_t index = run_.choices.size(); index-- > 0;) {
      const Choice& choice = run_.choices[index];
      const auto stack =
          std::ranges::find(run_.call_stacks, choice.stack_hash, &CallStack::stack_hash);
      if (choice.thread == key && choice.chooses_thread() && stack != run_.call_stacks.end() &&
          !stack->source.empty())
        return {.thread = thread, .call_stack = *stack};
    }
    for (const MarkedStep& step : critical) {
      if (step.thread == thread && !step.is_reached()) return step;
    }
    if (!trace_.reduction->cause) return {.thread = thread};
    const Run& passing = trace_.reduction->cause->passing;
    auto taken = std::ranges::count(run_.events, thread, &Event::thread);
    for (const Event& event : passing.events) {
      if (passing.threads[event.thread].key == key && taken-- <= 0 && has_line(passing, event))
        return {.thread = thread, .call_stack = passing.call_stacks[event.call_stack]};
    }
    return {.thread = thread};
  }

  void add_lines(const CriticalStep& step, std::size_t frames, bool is_inside,
                 std::vector<DelayPoint::Line>& lines) const {
    const auto arrivals =
        std::ranges::count_if(std::span(run_.events).first(std::min(step.event, indexed_.size())),
                              [&](const Event& event) {
                                return stack_hash_of(run_, event) == step.call_stack.stack_hash &&
                                       event.kind == step.kind;
                              });
    for (const SourceLine& frame :
         Frames(step.call_stack.source).first(std::min(frames, step.call_stack.source.size()))) {
      if (!frame.file.empty() && !is_system_header(frame.file))
        lines.push_back(
            {frame, is_inside, last_name_in(step.object), static_cast<std::uint32_t>(arrivals)});
    }
  }

  /// A line further out than the function that has both steps would come before the first too.
  [[nodiscard]] std::vector<DelayPoint::Line> lines_of_hold(const Mark& mark) const {
    std::vector<DelayPoint::Line> lines;
    if (mark.before == kNone) {
      add_lines(mark.step, SIZE_MAX, false, lines);
      return lines;
    }
    const CriticalStep before = step_at(run_, mark.before);
    const Frames own = mark.step.call_stack.source;
    const std::optional<CommonFrame> common = common_frame(before.call_stack.source, own);
    const bool is_one_line = common && common->in_second == 0 &&
                             same_line(before.call_stack.source[common->in_first], own.front());
    if (!is_one_line) add_lines(mark.step, common ? common->in_second + 1 : SIZE_MAX, false, lines);
    add_lines(before, common ? common->in_first + 1 : SIZE_MAX, true, lines);
    if (is_one_line) add_lines(mark.step, 1, false, lines);
    // The steps of the cause that follow it may do as well.
    for (const MarkedStep& later : critical_steps(trace_)) {
      if (later.thread == mark.step.thread && later.event > mark.before)
        add_lines(later, 1, false, lines);
    }
    return lines;
  }

  /// Where a turn begins, the thread mostly holds no lock that would keep the others out.
  [[nodiscard]] std::vector<DelayPoint::Line> lines_of_turn(const CriticalStep& step) const {
    std::vector<DelayPoint::Line> lines;
    if (step.is_reached()) {
      std::uint32_t first = step.event;
      while (first > 0 && indexed_[first - 1].thread == step.thread) --first;
      add_lines(next_step_of(step.thread, first, {}), 2, false, lines);
    }
    add_lines(step, 2, false, lines);
    for (const MarkedStep& later : critical_steps(trace_)) {
      if (later.thread == step.thread && later.event > step.event)
        add_lines(later, 1, false, lines);
    }
    return lines;
  }

  const Trace& trace_;
  const Run& run_;
  IndexedRun indexed_;
};

}  // namespace

std::vector<DelayPoint> delay_points_of(const Trace& trace) { return PointFinder(trace).find(); }

}  // namespace stressmin
