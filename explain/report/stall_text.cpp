#include "explain/report/stall_text.hpp"

#include <fmt/format.h>

#include "explain/report/step_text.hpp"
#include "explain/report/wording.hpp"
#include "trace/names.hpp"

namespace stressmin {

std::optional<CriticalStep> outlasted_wait(const Run& run) {
  if (run.stall.thread == kNone) return std::nullopt;
  const std::uint32_t event = event_numbered(run, run.stall.step);
  return event == kNone ? std::nullopt : std::optional(step_at(run, event));
}

std::string explain_stall(const Run& run) {
  if (run.stall.thread == kNone) return {};
  std::string wait = "a sleep or a timeout";
  if (const std::optional<CriticalStep> step = outlasted_wait(run)) {
    const StepWriter steps(run);
    const std::string function = steps.function_of(*step);
    wait =
        fmt::format("{} {}{}{}", StepWriter::owner_of(*step),
                    step->kind == EventKind::wake && step->address == 0 ? "sleep" : "timeout",
                    function.empty() ? "" : " in " + function, in_brackets(steps.line_of(*step)));
  }
  return fmt::format(
      "Fault of timing. The test relies on {} being long enough, and fails if {} is delayed by {}.",
      wait, thread_name(run.stall.thread), describe(run.stall.rounded()));
}

}  // namespace stressmin
