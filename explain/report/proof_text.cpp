#include "explain/report/proof_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "explain/report/wording.hpp"

namespace stressmin {
namespace {

struct GapWords {
  Uncovered gap;
  std::string_view name;
  std::string_view reason;
};

constexpr auto kGapWords = std::to_array<GapWords>({
    {kCutLoop, "loops",
     "a waiting loop, in the test or in a library's header, was followed for only a few turns"},
    {kTiming, "timing", "sleeps, timeouts and signals were not tried at every moment"},
    {kInputs, "inputs", "the test uses the time or random numbers, which were not varied"},
    {kUnseenCode, "unseen_code", "it runs code or processes whose accesses may not be seen"},
    {kUnhookedCalls, "unseen_code",
     "its threads run code that was built without stressmin's hooks"},
    {kTooLarge, "too_large",
     "a run has more than 100,000 steps or 64 threads, which is too large to cover"},
    {kLostBranch, "lost", "some runs could not be led into the order that they were to try"},
    {kLibraryCalls, "library_calls",
     "its threads call libc or the C++ library, whose accesses are not seen"},
    {kRaces, "races", "it has a data race, whose accesses can be torn or reordered"},
    {kDiscardedFailure, "discarded_failure",
     "a failure was suppressed, or one of weak memory was set aside as doubtful"},
    {kWeakenedModel, "weak_memory", "some stale values that C++ allows were not tried"},
});

static_assert(kMostDporSteps == 100'000 && kMostDporThreads == 64);

std::string reasons_for(GapSet gaps) {
  std::vector<std::string_view> reasons;
  for (const GapWords& words : kGapWords) {
    if ((gaps & words.gap) != 0) reasons.push_back(words.reason);
  }
  return fmt::to_string(fmt::join(reasons, "; "));
}

std::string describe(const Exhaustion& covered, GapSet gaps) {
  const std::string spins = covered.has_cut_spins ? ", though waiting loops were cut short" : "";
  const std::string_view scope = covered.is_of_a_shard ? " of this shard" : "";
  const std::string bound =
      covered.preemptions ? " with at most " + counted(*covered.preemptions, "preemption") : "";
  if (gaps != 0) {
    return fmt::format("Ran the schedules{}{} that it could see{}. This is no proof: {}.", scope,
                       bound, spins, reasons_for(gaps));
  }
  return fmt::format("Every schedule{}{} has been run, with every value of every pick{}.{}", scope,
                     bound, spins, bound.empty() ? "" : " That is no proof for more preemptions.");
}

std::string describe(const DporProgress& dpor, const std::optional<Exhaustion>& covered,
                     GapSet gaps) {
  const std::string classes = grouped(dpor.classes) + (dpor.classes == 1 ? " class" : " classes") +
                              " of equivalent schedules";
  if (!covered) {
    const std::string reason =
        (gaps & kTooLarge) != 0 ? reasons_for(kTooLarge)
        : dpor.open_runs > 0
            ? "at least " + counted(dpor.open_runs, "more run") + " would be needed"
            : reasons_for(kLostBranch);
    return fmt::format("Ran {}. This is no proof: {}.", classes, reason);
  }
  const std::string_view scope = covered->is_of_a_shard ? " of this shard" : "";
  if (gaps != 0) {
    return fmt::format("Ran {}, and found no more{}. This is no proof: {}.", classes, scope,
                       reasons_for(gaps));
  }
  return fmt::format(
      "Every schedule{} is covered, by {}. That is a proof within stressmin's model, which has "
      "only part of weak memory, and spurious wake-ups and failures only on request.",
      scope, classes);
}

}  // namespace

std::string describe_coverage(const Summary& summary) {
  if (summary.dpor) return describe(*summary.dpor, summary.exhaustion, summary.gaps);
  if (summary.exhaustion) return describe(*summary.exhaustion, summary.gaps);
  if (summary.gaps != 0) return fmt::format("This is no proof: {}.", reasons_for(summary.gaps));
  return "This is no proof: a schedule that was not tried may still fail.";
}

std::vector<std::string_view> names_of_gaps(GapSet gaps) {
  std::vector<std::string_view> names;
  for (const GapWords& words : kGapWords) {
    if ((gaps & words.gap) != 0 && std::ranges::count(names, words.name) == 0)
      names.push_back(words.name);
  }
  return names;
}

}  // namespace stressmin
