#include "explain/report/faulty_line.hpp"

#include <algorithm>

#include "explain/report/failure_text.hpp"
#include "explain/report/stall_text.hpp"
#include "explain/report/step_text.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

std::optional<SourceLine> first_of_project(Frames frames) {
  const auto found = std::ranges::find_if(frames, [](const SourceLine& frame) {
    return !frame.file.empty() && !is_system_header(frame.file);
  });
  if (found != frames.end()) return *found;
  return frames.empty() ? std::nullopt : std::optional(frames.front());
}

std::optional<SourceLine> line_of_fix(const Run& run, const OrderChange& change) {
  for (const CallStack& stack : run.call_stacks) {
    for (const SourceLine& frame : stack.source) {
      if (frame.function == change.function && location_of(run, frame) == change.location)
        return frame;
    }
  }
  return std::nullopt;
}

std::optional<SourceLine> line_of_cause(const Run& run, const Cause& cause) {
  const StepWriter steps(run);
  if (!cause.fix.empty()) return line_of_fix(run, cause.fix.front());
  if (cause.mistake && cause.mistake->kind < Mistake::Kind::last_write) {
    const CriticalStep& step = cause.mistake->steps.front();
    const Frames frames = step.call_stack.source;
    const auto own = std::ranges::find(frames, cause.mistake->function, &SourceLine::function);
    return first_of_project(own == frames.end() ? steps.frames_of(step)
                                                : Frames(own, frames.end()));
  }
  if (cause.orderings.empty()) return std::nullopt;
  // An atomic region is mended in the function that has both of its ends.
  const CriticalOrdering& ordering = cause.orderings.front();
  const Frames first = ordering.steps.front().call_stack.source;
  const std::optional<CommonFrame> common =
      ordering.is_atomicity_violation()
          ? common_frame(first, ordering.steps.back().call_stack.source)
          : std::nullopt;
  return first_of_project(common ? first.subspan(common->in_first)
                                 : steps.frames_of(ordering.steps.front()));
}

}  // namespace

std::optional<SourceLine> faulty_line_of(const Trace& trace) {
  const Run& run = trace.run;
  std::optional<SourceLine> line;
  if (const std::optional<CriticalStep> wait = outlasted_wait(run)) {
    line = first_of_project(StepWriter(run).frames_of(*wait));
  } else if (trace.reduction && trace.reduction->cause) {
    line = line_of_cause(run, *trace.reduction->cause);
  }
  if (line || run.failure->call_stack == kNone) return line;
  return first_of_project(
      Wrappers(run).callers_of(run.call_stacks[run.failure->call_stack], failing_operation(run)));
}

}  // namespace stressmin
