#include "explain/report/step_text.hpp"

#include <algorithm>

#include "trace/names.hpp"

namespace stressmin {
namespace {

std::string_view preposition_after(EventKind kind) {
  switch (kind) {
    case EventKind::send:
    case EventKind::bind:
    case EventKind::connect: return " to ";
    case EventKind::receive: return " from ";
    case EventKind::listen:
    case EventKind::accept:
    case EventKind::epoll_ctl:
    case EventKind::seek: return " on ";
    default: return acts_on_condition(kind) ? " on " : " of ";
  }
}

}  // namespace

Frames StepWriter::frames_of(const CriticalStep& step) const {
  return step.call_stack.source.empty() ? Frames(step.call_stack.library)
                                        : wrappers_.callers_of(step.call_stack, step.kind);
}

std::string StepWriter::function_of(const CriticalStep& step) const {
  const SourceLine* chief = chief_frame(frames_of(step));
  return chief == nullptr ? "" : std::string(without_lambda(chief->function));
}

std::string StepWriter::line_of(const CriticalStep& step, const std::string& function) const {
  const Frames frames = frames_of(step);
  const auto call = std::ranges::find(frames, function, &SourceLine::function);
  return location_of(
      run_, function.empty() || call == frames.end() ? frames : Frames(call, frames.end()));
}

std::string StepWriter::noun_for(const CriticalStep& step) {
  std::string text(name_of(step.kind));
  if (!step.object.empty() && !goes_without_saying(step.kind))
    text.append(preposition_after(step.kind)).append(step.object);
  return text;
}

std::string StepWriter::owner_of(const CriticalStep& step) {
  return step.thread == kNone ? "another thread's" : thread_name(step.thread) + "'s";
}

std::string in_brackets(const std::string& text) { return text.empty() ? "" : " (" + text + ')'; }

}  // namespace stressmin
