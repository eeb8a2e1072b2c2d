#include "explain/report/smaller_test.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "explain/report/notes.hpp"
#include "explain/report/wording.hpp"

namespace stressmin {
namespace {

std::string list_of(std::span<const NumberEdit> edits) {
  std::vector<std::string> parts;
  for (const NumberEdit& edit : edits) {
    const std::string change = fmt::format("{} -> {}", edit.from, edit.to);
    std::string part = edit.argument != kNone ? fmt::format("argument {} from {} to {}",
                                                            edit.argument + 1, edit.from, edit.to)
                       : edit.name.empty()    ? fmt::format("{} at {}", change, edit.location)
                                              : edit.name + ' ' + change;
    if (std::ranges::count(parts, part) == 0) parts.push_back(std::move(part));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::string describe_smaller_test(const Reduction& reduction) {
  const SmallerTest& smaller = reduction.smaller_test.value();
  const std::string builds = counted(smaller.builds, "build");
  if (!smaller.edits.empty()) {
    return fmt::format(
        "This is a smaller test: {} ({}).{}", list_of(smaller.edits), builds,
        smaller.was_stopped ? " The time ran out before all numbers were tried." : "");
  }
  if (smaller.was_stopped) return "No number was lowered before the time ran out.";
  if (!reduction.schedule_dependent)
    return "No number was lowered: without a passing schedule, a smaller test cannot be told from "
           "a wrong one.";
  if (smaller.attempts > 0) {
    return fmt::format(
        "No number was lowered: {} of {} or its arguments did not compile, passed, or failed for "
        "another reason ({}).",
        counted(smaller.attempts, "smaller version"), smaller.source, builds);
  }
  return fmt::format(
      "No number in {} or in the arguments was seen to drive the test. If they are in another "
      "file, name it with --source.",
      smaller.source);
}

std::string describe_attempt(std::span<const NumberEdit> edits, std::uint32_t builds) {
  return fmt::format("after {}, trying {}", counted(builds, "build"), list_of(edits));
}

bool may_have_smaller_test(const Trace& trace) {
  if (!trace.reduction || trace.reduction->smaller_test || !trace.reduction->schedule_dependent)
    return false;
  return std::ranges::any_of(trace.reduction->notes, [](const std::string& note) {
    return note == describe(note::NoMarkedCalls()) ||
           note == describe(note::SmallerTestsAreWrong());
  });
}

}  // namespace stressmin
