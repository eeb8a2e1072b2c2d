#include "explain/report/waiters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "explain/report/failure_text.hpp"
#include "explain/report/wording.hpp"
#include "trace/frames.hpp"
#include "trace/locks.hpp"
#include "trace/names.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kMostFramesOfAWaiter = 5;
constexpr std::size_t kMostLocksNamed = 3;
constexpr std::size_t kStepsLookedAt = 128;
constexpr std::size_t kMostStepsNamed = 5;

class WaiterWriter {
 public:
  explicit WaiterWriter(const Run& run) : run_(run), wrappers_(run) {}

  std::vector<std::string> write(std::size_t most_groups) {
    // The chief waiters come first, and those that only join them last.
    std::vector<const Waiter*> waiters = chief_waiters(*run_.failure);
    for (const bool joins : {false, true}) {
      for (const Waiter& waiter : run_.failure->waiters) {
        // That the main function joins its threads is no news.
        const bool says_nothing = joins &&
                                  frames_of(waiter.call_stack, waiter.operation).size() <= 1 &&
                                  locks_of(waiter).empty();
        if ((waiter.operation == EventKind::join) == joins && !says_nothing &&
            std::ranges::count(waiters, &waiter) == 0)
          waiters.push_back(&waiter);
      }
    }
    std::vector<std::string> lines;
    for (std::size_t groups = 0; !waiters.empty() && groups < most_groups; ++groups) {
      const Waiter& first = *waiters.front();
      const std::size_t alike =
          std::erase_if(waiters, [&](const Waiter* each) { return is_alike(first, *each); });
      add(lines, first, alike - 1);
    }
    if (!waiters.empty()) lines.push_back("and " + counted(waiters.size(), "more thread"));
    return lines;
  }

 private:
  [[nodiscard]] Frames frames_of(CallStackIndex stack, EventKind kind) const {
    return stack == kNone ? Frames() : wrappers_.callers_of(run_.call_stacks[stack], kind);
  }

  [[nodiscard]] bool is_alike(const Waiter& a, const Waiter& b) const {
    return a.operation == b.operation && a.holder == b.holder && a.spinning == b.spinning &&
           (a.spinning || a.address == b.address) &&
           same_lines(frames_of(a.call_stack, a.operation), frames_of(b.call_stack, b.operation));
  }

  [[nodiscard]] std::string place_of(const Event& event) const {
    const SourceLine* frame = chief_frame(frames_of(event.call_stack, event.kind));
    return frame == nullptr ? "" : " at " + describe(run_, *frame);
  }

  void add(std::vector<std::string>& lines, const Waiter& waiter, std::size_t others) const {
    lines.push_back(
        fmt::format("{} {}{}", heading_of(run_, waiter.thread), describe_wait(run_, waiter),
                    others == 0 ? ""
                                : fmt::format(" (as {} {})", others == 1 ? "does" : "do",
                                              counted(others, "more thread"))));
    const Frames frames = frames_of(waiter.call_stack, waiter.operation);
    std::vector<std::string> stack;
    for (const SourceLine& frame : frames.first(std::min(frames.size(), kMostFramesOfAWaiter))) {
      stack.push_back(frame.function.empty()
                          ? location_of(run_, frame)
                          : fmt::format("{} ({})", frame.function, location_of(run_, frame)));
    }
    if (!stack.empty()) lines.push_back(fmt::format("  in {}", fmt::join(stack, ", from ")));
    for (const std::string& line :
         {steps_repeated_by(waiter), locks_of(waiter), last_help_for(waiter)}) {
      if (!line.empty()) lines.push_back("  " + line);
    }
  }

  /// Lists the different steps among the last of a thread in an endless run.
  [[nodiscard]] std::string steps_repeated_by(const Waiter& waiter) const {
    if (!waiter.spinning || !run_.failure->is_endless_run()) return {};
    std::vector<std::string> steps;
    std::size_t looks = 0;
    for (std::size_t index = run_.events.size(); index-- > 0 && looks < kStepsLookedAt;) {
      const Event& event = run_.events[index];
      if (event.thread != waiter.thread) continue;
      ++looks;
      const std::string object =
          has_object(event.kind) ? ' ' + without_instance(object_of(run_, index)) : "";
      std::string step = fmt::format("{}{}{}", name_of(event.kind), object, place_of(event));
      if (std::ranges::count(steps, step) == 0) steps.insert(steps.begin(), std::move(step));
    }
    // A thread that is alone has no events.
    if (looks < kStepsLookedAt) return {};
    if (const std::size_t count = steps.size(); count > kMostStepsNamed) {
      steps.resize(kMostStepsNamed);
      steps.push_back("and " + counted(count - kMostStepsNamed, "more step"));
    }
    return fmt::format("repeats {}", fmt::join(steps, "; "));
  }

  [[nodiscard]] std::string locks_of(const Waiter& waiter) const {
    std::vector<std::string> locks;
    for (const std::uint32_t lock : locks_held(run_, waiter.thread, run_.events.size()))
      locks.push_back(
          fmt::format("{}, locked{}", object_of(run_, lock), place_of(run_.events[lock])));
    if (locks.size() > kMostLocksNamed) {
      const std::size_t more = locks.size() - kMostLocksNamed;
      locks.resize(kMostLocksNamed);
      locks.push_back("and " + counted(more, "more lock"));
    }
    return locks.empty() ? "" : fmt::format("holds {}", fmt::join(locks, "; "));
  }

  /// Describes the last notify, release or unlock of what the thread waits for.
  [[nodiscard]] std::string last_help_for(const Waiter& waiter) const {
    if (waiter.spinning || waiter.holder != kNone || !has_object(waiter.operation)) return {};
    const auto helps = [&](const Event& event) {
      if (event.address != waiter.address) return false;
      if (waiter.operation == EventKind::wait)
        return event.kind == EventKind::notify || event.kind == EventKind::notify_all;
      return event.kind == EventKind::unlock || event.kind == EventKind::release;
    };
    // An earlier event says nothing of what has happened in a gap after it.
    const auto since = run_.events.rend() - (run_.is_whole() ? 0 : run_.gaps.back().before);
    const auto help = std::find_if(run_.events.rbegin(), since, helps);
    if (help == since)
      return run_.is_whole() && waiter.operation == EventKind::wait ? "no thread has notified it"
                                                                    : "";
    const bool is_before_wait = std::any_of(run_.events.rbegin(), help, [&](const Event& event) {
      return event.thread == waiter.thread && event.kind == EventKind::wait &&
             event.address == waiter.address;
    });
    std::string effect;
    if (waiter.operation == EventKind::wait)
      effect = is_before_wait ? ", before this wait" : ", and did not end this wait";
    if (!is_before_wait && help->kind == EventKind::notify && help->value < run_.threads.size() &&
        help->value != waiter.thread)
      effect = ", and woke " + thread_name(static_cast<ThreadIndex>(help->value)) + " instead";
    return fmt::format("the last {} was {}'s{}{}", name_of(help->kind), thread_name(help->thread),
                       place_of(*help), effect);
  }

  const Run& run_;
  Wrappers wrappers_;
};

}  // namespace

std::vector<std::string> describe_waiters(const Run& run, const Room& room) {
  if (run.failure->waiters.empty() || room.groups_of_waiters == 0) return {};
  return WaiterWriter(run).write(room.groups_of_waiters);
}

}  // namespace stressmin
