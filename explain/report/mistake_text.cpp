#include "explain/report/mistake_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "explain/report/wording.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

std::string_view verb_for(EventKind kind) {
  if (kind == EventKind::free) return "frees";
  if (kind == EventKind::release) return "posts";
  if (acts_on_condition(kind)) return "notifies";
  return only_reads(kind) ? "reads" : "writes";
}

class MistakeWriter {
 public:
  MistakeWriter(const StepWriter& steps, const Mistake& mistake)
      : steps_(steps), mistake_(mistake), first_(mistake.steps.front()) {}

  [[nodiscard]] std::string write() const {
    using enum Mistake::Kind;
    const CriticalStep& second =
        mistake_.steps[std::min<std::size_t>(1, mistake_.steps.size() - 1)];
    const CriticalStep& last = mistake_.steps.back();
    switch (mistake_.kind) {
      case missing_lock:
        return fmt::format(
            "{} {} {} {}, which {}guards it at {}.", culprit(), act(first_),
            mistake_.other_lock.empty() ? "without" : "under " + mistake_.other_lock + " and not",
            mistake_.lock, mistake_.callee.empty() ? "" : callee() + " has let go of and which ",
            counted(mistake_.guarded_places, "other place"));
      case shared_lock:
        return fmt::format("{} {} under {}, which it holds only shared.", culprit(), act(first_),
                           mistake_.lock);
      case no_lock:
        return fmt::format("{} {} with no lock that keeps others out.", culprit(), act(first_));
      case lock_let_go:
        return fmt::format("{} checks {}{}, lets go of {}{}, and then acts{}.", culprit(),
                           first_.object, near(first_), mistake_.lock, near(second), near(last));
      case no_second_look:
        return fmt::format("{} wakes from its wait on {}{} and does not test {}{} again.",
                           culprit(), first_.object, at(first_), second.object, own_line(second));
      case no_last_look:
        return fmt::format("{} does not look at {}{} again before it {}{}.", culprit(),
                           first_.object, own_line(first_), wait_of(second), own_line(second));
      case missing_notify:
        return fmt::format("{} changes {}{} and {}does not {} {}. So {}.", culprit(), first_.object,
                           at(first_),
                           mistake_.callee.empty() ? "" : "calls " + callee() + ", which ",
                           second.kind == EventKind::acquire ? "post" : "notify", second.object,
                           waiter(second, "sleeps on"));
      case early_notify:
        return fmt::format("{} {} before it changes {}{}, and not after. So {}.", culprit(),
                           act(last), first_.object, at(first_), waiter(second, "sleeps on"));
      case taken_wake_up:
        return fmt::format("{} {}, and another waiter, {}{}, takes the wake-up. So {}.", culprit(),
                           act(first_), thread_name(last.thread), own_line(last),
                           waiter(second, "sleeps on"));
      case wait_under_lock:
        return fmt::format("{} {}{} while it holds {}{}, which {}.", culprit(), wait_of(second),
                           own_line(second), first_.object, at(first_), waiter(last, "needs"));
      case lock_kept:
        return fmt::format("{} takes {}{} and does not {} it on this path. So {}.", culprit(),
                           first_.object, at(first_),
                           first_.kind == EventKind::acquire ? "post" : "unlock",
                           waiter(second, "waits for ever"));
      case mutual_spin:
        return fmt::format("{} spins on {}{} until {} goes on, and {} until {} does.", culprit(),
                           first_.object, at(first_), thread_name(second.thread),
                           waiter(second, "spins on " + second.object), thread_name(first_.thread));
      case still_set:
        if (second.thread == first_.thread) {
          return fmt::format("{} is entered again while {} is still set{} from its last call{}.",
                             culprit(), first_.object, at(first_), own_line(second));
        }
        return fmt::format("{} finds {}{} still set by {}{}.", culprit(), first_.object, at(first_),
                           thread_name(second.thread), own_line(second));
      case other_path:
        return fmt::format("{} finds {} changed{}, and takes a path that a passing run does not{}.",
                           culprit(), first_.object, at(first_), at(second));
      case last_write: return last_write_sentence(second);
      case no_write: return no_write_sentence();
    }
    return {};
  }

 private:
  [[nodiscard]] std::string culprit() const {
    if (mistake_.function.empty()) return capitalized(thread_name(first_.thread));
    const std::string_view function = without_lambda(mistake_.function);
    const std::string_view caller = without_lambda(mistake_.caller);
    if (caller.empty() || caller == function) return std::string(function);
    return fmt::format("{}{}, called from {},", function == mistake_.function ? "" : "A lambda in ",
                       function, caller);
  }

  [[nodiscard]] std::string callee() const { return std::string(without_lambda(mistake_.callee)); }

  /// Returns the line of a step in the function that has the mistake.
  [[nodiscard]] std::string at(const CriticalStep& step) const {
    return in_brackets(steps_.line_of(step, mistake_.function));
  }

  [[nodiscard]] std::string own_line(const CriticalStep& step) const {
    return in_brackets(steps_.line_of(step));
  }

  /// Returns the step's innermost line in the file of the function that has the mistake.
  [[nodiscard]] std::string near(const CriticalStep& step) const {
    const Frames frames = step.call_stack.source;
    const auto call = std::ranges::find(frames, mistake_.function, &SourceLine::function);
    if (call == frames.end()) return own_line(step);
    return in_brackets(
        steps_.line_of(step, std::ranges::find(frames, call->file, &SourceLine::file)->function));
  }

  /// Returns text such as "writes count (a.c:3)".
  [[nodiscard]] std::string act(const CriticalStep& step) const {
    return fmt::format("{} {}{}", verb_for(step.kind), step.object, at(step));
  }

  /// Returns text such as "thread 2 waits in Pool::work (pool.hpp:52)".
  [[nodiscard]] std::string waiter(const CriticalStep& step, const std::string& deed) const {
    const std::string function = steps_.function_of(step);
    const std::string who = step.thread == kNone ? "a thread" : thread_name(step.thread);
    return fmt::format("{} {}{}{}", who, deed, function.empty() ? "" : " in " + function,
                       own_line(step));
  }

  [[nodiscard]] static std::string wait_of(const CriticalStep& step) {
    if (step.kind == EventKind::join) return "joins a thread";
    if (accesses_memory(step.kind)) return "spins on " + step.object;
    return has_object(step.kind) && !goes_without_saying(step.kind) ? "waits on " + step.object
                                                                    : "waits";
  }

  [[nodiscard]] std::string last_write_sentence(const CriticalStep& read) const {
    const bool is_hang = !steps_.run().failure->waiters.empty();
    const std::string value = first_.is_reached() ? value_of(steps_.run(), first_.event) : "";
    return fmt::format("{}. {} is the last to write it{}{}.",
                       capitalized(waiter(read, (is_hang ? "waits after it has read "
                                                         : "fails after it has read ") +
                                                    read.object)),
                       culprit(), at(first_), value.empty() ? "" : ", and leaves " + value);
  }

  [[nodiscard]] std::string no_write_sentence() const {
    const bool is_hang = !steps_.run().failure->waiters.empty();
    return fmt::format("{}, and the trace has no write by another thread to what it has last read.",
                       capitalized(waiter(first_, is_hang ? wait_of(first_) : "fails")));
  }

  static std::string capitalized(std::string text) {
    text.front() = static_cast<char>(std::toupper(text.front()));
    return text;
  }

  const StepWriter& steps_;
  const Mistake& mistake_;
  const CriticalStep& first_;
};

}  // namespace

std::string sentence_for(const StepWriter& steps, const Mistake& mistake) {
  return MistakeWriter(steps, mistake).write();
}

}  // namespace stressmin
