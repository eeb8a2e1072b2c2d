#include "explain/report/notes.hpp"
#include "explain/report/wording.hpp"

#include <fmt/format.h>

namespace stressmin {
namespace {

struct NoteText {
  std::string operator()(note::StoppedEarly /*note*/) const {
    return "Minimizing was stopped early. This is the best so far; minimize it to go on.";
  }

  std::string operator()(note::WrongUnderEverySchedule /*note*/) const {
    return "These calls go wrong under every schedule tried, even when none overlaps another.";
  }

  std::string operator()(const note::NoPassingSchedule& note) const {
    const std::string start = fmt::format("The test fails in every schedule that was tried, in {}",
                                          counted(note.runs, "run"));
    if (!note.has_calls) return start + ", so only the schedule was simplified.";
    if (!note.reduced_test_can_pass)
      return start + ", so the test was reduced only by where it fails.";
    return start +
           " at its full size, so it was reduced only by where it fails. Check that what is left "
           "is still a fair test.";
  }

  std::string operator()(const note::NoPassingRunEnded& note) const {
    return fmt::format(
        "No passing run was followed to its end: one without preemptions had not failed after {} "
        "steps.",
        note.steps);
  }

  std::string operator()(const note::NoSmallerSchedule& note) const {
    return fmt::format(
        "For this test no smaller schedule exists: all with fewer than {} preemptions pass ({}).",
        note.preemptions, counted(note.runs, "run"));
  }

  std::string operator()(const note::EveryCallIsNeeded& note) const {
    return fmt::format("Without any one of these calls, every {} passes ({}).",
                       note.memory == MemoryModel::sc ? "interleaving" : "schedule",
                       counted(note.runs, "run"));
  }

  std::string operator()(note::FailsAlone /*note*/) const {
    return "The test fails without a second thread, so there is no schedule to simplify.";
  }

  std::string operator()(note::NoMarkedCalls /*note*/) const {
    return "No call could be removed, because the test marks none with STRESS_CALL.";
  }

  std::string operator()(note::SmallerTestsAreWrong /*note*/) const {
    return "The smaller tests that were tried fail even when their calls are made one by one. If "
           "the check compares with a fixed number, have each call add to the expected result "
           "instead, inside STRESS_QUIET { ... }.";
  }
};

}  // namespace

std::string describe(const ReductionNote& note) { return std::visit(NoteText(), note); }

}  // namespace stressmin
