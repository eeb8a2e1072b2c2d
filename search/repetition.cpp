#include "search/repetition.hpp"

#include "os/error.hpp"
#include "replay/divergence.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kEffortOfRepeats = 200;
constexpr std::uint64_t kMostRepeats = 200;
constexpr std::size_t kMostLeftoversNamed = 3;

std::string describe_ending(const Outcome& outcome) {
  return outcome.ending == Ending::failed
             ? "failed (" + describe_briefly(*outcome.run.failure) + ")"
             : "passed";
}

bool end_alike(const Outcome& one, const Outcome& other) {
  const bool fails = one.ending == Ending::failed;
  return fails == (other.ending == Ending::failed) &&
         (!fails || same_failure(*one.run.failure, *other.run.failure));
}

std::string list_of(const std::vector<std::string>& paths) {
  std::string text;
  for (std::size_t i = 0; i < std::min(paths.size(), kMostLeftoversNamed); ++i)
    text += (i == 0 ? "" : ", ") + paths[i];
  return paths.size() > kMostLeftoversNamed
             ? text + " and " + std::to_string(paths.size() - kMostLeftoversNamed) + " more"
             : text;
}

}  // namespace

void check_leftovers(const Testbed& testbed, const std::vector<std::string>& leftovers,
                     const Plan& plan, Outcome& repeated) {
  if (leftovers.empty()) return;
  Outcome clean = testbed.processes.run_without(leftovers, plan);
  if (clean.ending > Ending::cut || end_alike(clean, repeated)) return;
  testbed.annotator.annotate(clean.run);
  testbed.annotator.annotate(repeated.run);
  const std::string change =
      clean.ending == Ending::failed
          ? describe_ending(clean) + ", but " + describe_ending(repeated) + " when repeated,"
          : describe_ending(repeated) + " only";
  throw Error("a run " + change + " because an earlier run left " + list_of(leftovers) +
              " behind; the runs with and without that first differ " +
              describe_first_difference(clean.run, repeated.run) +
              "; remove what was left, and leave --real-files out");
}

void report_unsteady_run(const Testbed& testbed, const Plan& plan,
                         const std::optional<Failure>& failure, std::uint64_t steps,
                         Outcome repeated) {
  const std::uint64_t repeats =
      std::min(testbed.costs.affordable_runs(repeated.steps, kEffortOfRepeats), kMostRepeats);
  const std::string again = " and " + describe_ending(repeated) + " when repeated; ";
  for (std::uint64_t repeat = 0; repeat < repeats; ++repeat) {
    Outcome outcome = testbed.executor.run(plan);
    if (outcome.ending != Ending::failed || end_alike(outcome, repeated)) continue;
    testbed.annotator.annotate(outcome.run);
    testbed.annotator.annotate(repeated.run);
    throw Error("a run failed once (" + describe_briefly(*outcome.run.failure) + ")" + again +
                "they first differ " + describe_first_difference(outcome.run, repeated.run) +
                std::string(kLikelyCauses));
  }
  throw Error("a run failed once" + (failure ? " (" + describe_briefly(*failure) + ")" : "") +
              again + "it had " + std::to_string(steps) + " events and the repeat " +
              std::to_string(repeated.steps) +
              ", and the first that differed is not known, since " + std::to_string(repeats) +
              " recorded runs did not fail in that way" + std::string(kLikelyCauses));
}

bool may_be_same(const Failure& unrecorded, const Failure& recorded) {
  const auto is_hang = [](const Failure& failure) { return !failure.waiters.empty(); };
  if (is_hang(unrecorded) || is_hang(recorded)) return is_hang(unrecorded) == is_hang(recorded);
  return unrecorded.kind == recorded.kind &&
         (unrecorded.kind != FailureKind::assertion || unrecorded.message == recorded.message);
}

}  // namespace stressmin
