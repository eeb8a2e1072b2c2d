#include "explain/report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "explain/report/proof_text.hpp"
#include "explain/report/wording.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kMostInBrief = 3;
constexpr std::size_t kMostInFull = 20;
constexpr std::size_t kMostFramesOfAAccess = 5;

struct Phrases {
  std::string_view detector;
  std::string_view confirmed;
};

constexpr auto kPhrases = std::to_array<Phrases>({
    {"happens-before", "nothing orders these accesses"},
    {"AtomRace", "two threads were about to make these accesses at once"},
    {"happens-before",
     "nothing orders these accesses, unless a library built without stressmin does"},
    {"happens-before", "nothing orders these accesses, which is right only if they are atomic"},
    {"Eraser", "no one lock guards all accesses"},
    {"AVIO", "another thread's access falls between two that may be meant as one"},
    {"GoodLock", "these locks are taken in orders that may deadlock"},
});

const Phrases& phrases_of(DetectorReport::Kind kind) {
  return kPhrases.at(static_cast<std::size_t>(kind));
}

std::string describe(const Generation& generation) {
  std::string text = fmt::format(
      "Generated {} from {}", counted(generation.tests, "test"),
      generation.prefixes == 1 ? "1 prefix" : grouped(generation.prefixes) + " prefixes");
  if (generation.prefixes == 0) text = "Generated " + counted(generation.tests, "test");
  if (generation.preemptions) {
    text +=
        fmt::format(", and for {} of them ran every schedule with at most {}",
                    grouped(generation.explored), counted(*generation.preemptions, "preemption"));
  } else if (!generation.is_sampled) {
    text +=
        fmt::format(", and for {} of them covered every schedule", grouped(generation.explored));
  }
  if (generation.skipped > 0)
    text +=
        fmt::format(". Skipped {} that fail in a serial order too", grouped(generation.skipped));
  return text + '.';
}

std::string subject_of(const ResolvedReport& detector_report) {
  if (detector_report.kind == DetectorReport::Kind::lock_order) return "lock order";
  const std::string& object = detector_report.accesses.front().object;
  return object.empty() ? "unnamed memory" : object;
}

void write_in_brief(std::ostream& out, const ResolvedReport& detector_report,
                    const TextStyle& style) {
  std::string line = "  " + subject_of(detector_report);
  for (const ResolvedReport::Access& access : detector_report.accesses) {
    line += fmt::format("{} {} at {}", &access == detector_report.accesses.data() ? ":" : ",",
                        name_of(access.kind), access.location);
  }
  if (!detector_report.related.empty())
    line += ", and " + counted(detector_report.related.size(), "more pair");
  write_prose(out, line, style, Tone::faint);
}

/// Returns a line about the further races of a report: their objects, and their lines.
std::string describe_related(const ResolvedReport& report) {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> objects;
  std::vector<std::string> locations;
  for (const ResolvedReport& related : report.related) {
    if (std::ranges::count(objects, subject_of(related)) == 0)
      objects.push_back(subject_of(related));
    for (const ResolvedReport::Access& access : related.accesses) {
      if (std::ranges::count(locations, access.location) == 0) locations.push_back(access.location);
    }
  }
  const auto listed = [&](std::span<const std::string> items) {
    return fmt::format("{}{}", fmt::join(items.first(std::min(items.size(), kMostNamed)), ", "),
                       items.size() > kMostNamed ? ", ..." : "");
  };
  return fmt::format("    and {} like it, on {}, at {}",
                     counted(report.related.size(), "more pair"), listed(objects),
                     listed(locations));
}

void write_in_full(std::ostream& out, const ResolvedReport& detector_report,
                   const TextStyle& style) {
  const Phrases& phrases = phrases_of(detector_report.kind);
  write_prose(out << '\n',
              fmt::format("  {}: {} ({})", subject_of(detector_report), phrases.confirmed,
                          phrases.detector),
              style, Tone::marked);
  for (const ResolvedReport::Access& access : detector_report.accesses) {
    const std::string object =
        detector_report.kind == DetectorReport::Kind::lock_order ? ' ' + access.object : "";
    write_prose(
        out,
        fmt::format("    {}{} by {}", name_of(access.kind), object, thread_name(access.thread)),
        style);
    for (std::size_t i = 0; i < std::min(access.stack.size(), kMostFramesOfAAccess); ++i) {
      write_prose(out, (i == 0 ? "      at   " : "      from ") + access.stack[i], style,
                  i == 0 ? Tone::plain : Tone::faint);
    }
  }
  if (!detector_report.related.empty()) write_prose(out, describe_related(detector_report), style);
}

void write_list(std::ostream& out, std::span<const ResolvedReport> detector_reports,
                const std::string& heading, const TextStyle& style, bool briefly) {
  if (detector_reports.empty()) return;
  write_prose(out << '\n', heading, style);
  const std::size_t shown = std::min(detector_reports.size(), briefly ? kMostInBrief : kMostInFull);
  for (const ResolvedReport& detector_report : detector_reports.first(shown))
    (briefly ? write_in_brief : write_in_full)(out, detector_report, style);
  if (shown < detector_reports.size())
    write_prose(out,
                fmt::format("  and {} more; --json lists all", detector_reports.size() - shown),
                style);
}

std::string_view reason_for(LastingChange change) {
  switch (change) {
    case LastingChange::process: return "the test starts a process";
    case LastingChange::library: return "the test loads a library";
    case LastingChange::setting:
      return "the test changes a setting of its process, such as a limit";
    case LastingChange::descriptors: return "the test closes descriptors that it has not opened";
    case LastingChange::mapping: return "the test unmaps or protects memory that it has not mapped";
    case LastingChange::system_call: return "the test makes a system call that is not modelled";
    case LastingChange::none:
    case LastingChange::unsupported: break;
  }
  return "this system does not let stressmin undo a run";
}

std::string describe(const Reach& reach, std::uint64_t runs) {
  return fmt::format(
      "Reached {}, and saw {} of {} in both orders. The last new behaviour came in run {} of {}{}.",
      counted(reach.places, "place"), grouped(reach.pairs_in_both_orders),
      counted(reach.pairs, "conflicting pair"), grouped(reach.runs_to_last_novelty),
      grouped(reach.earlier_runs + runs),
      reach.earlier_runs == 0 ? "" : ", with those of earlier searches");
}

}  // namespace

std::string_view detector_of(DetectorReport::Kind kind) { return phrases_of(kind).detector; }

void write_what_was_tried(std::ostream& out, const Summary& summary, const TextStyle& style) {
  std::string tried;
  for (const Summary::Share& share : summary.shares) {
    tried += fmt::format("{}{} {}", tried.empty() ? "" : ", ", share.strategy, grouped(share.runs));
  }
  if (tried.empty()) return;
  write_prose(
      out,
      fmt::format("  {} Checked {} for races.",
                  summary.generation ? describe(*summary.generation) : "Tried " + tried + '.',
                  counted(summary.checked_runs, "run")),
      style);
  if (summary.reach.pairs > 0)
    write_prose(out, "  " + describe(summary.reach, summary.runs), style);
  if (summary.cut_runs > 0) {
    write_prose(
        out,
        fmt::format("  {} went to the end of the test, and {} cut short without a failure so far.",
                    counted(summary.runs - summary.cut_runs, "run"),
                    grouped(summary.cut_runs) + (summary.cut_runs == 1 ? " was" : " were")),
        style);
  }
  if (summary.weak_runs > 0 && summary.memory != MemoryModel::sc) {
    write_prose(out,
                fmt::format("  {} had the weak memory of {}.", counted(summary.weak_runs, "run"),
                            summary.memory == MemoryModel::x86 ? "x86" : "C++"),
                style);
  }
  if (summary.lasting_runs > 0) {
    write_prose(out,
                fmt::format("  {} needed a process of {} own, which is slower: {}.",
                            counted(summary.lasting_runs, "run"),
                            summary.lasting_runs == 1 ? "its" : "their",
                            reason_for(summary.lasting_change)),
                style);
  }
  write_prose(out, "  " + describe_coverage(summary), style);
}

std::string describe_unfinished(const Summary& summary, const std::string& test) {
  constexpr std::size_t kMostNamed = 2;
  const Run& run = *summary.unfinished;
  std::string text = test.empty() ? "" : test + ": ";
  text += summary.runs == summary.cut_runs
              ? "no run came to its end in the time"
              : "a run had not ended when the time ran out, though others end far sooner";
  // Where the threads were says nothing if that run had got less far than those that were cut.
  if (summary.cut_runs > 0 && run.totals.events < kShortRun)
    return text + "; the test never ends, or it needs a longer --time";
  if (run.totals.events > 0) text += "; after " + counted(run.totals.events, "step");
  std::vector<std::string> busy;
  std::vector<std::string> blocked;
  for (const Waiter& waiter : run.failure ? run.failure->waiters : std::vector<Waiter>()) {
    if (waiter.location.empty() || (!waiter.spinning && waiter.operation == EventKind::join))
      continue;
    (waiter.spinning ? busy : blocked)
        .push_back(fmt::format("{} was {} at {}", thread_name(waiter.thread),
                               waiter.spinning ? "busy" : "still waiting here", waiter.location));
  }
  for (std::vector<std::string>* list : {&busy, &blocked}) {
    list->resize(std::min(list->size(), kMostNamed));
    if (!list->empty()) text += fmt::format(", {}", fmt::join(*list, ", "));
  }
  return text + "; the test never ends, or it needs a longer --time";
}

void write_observed_code(std::ostream& out, const ObservedCode& observed, const TextStyle& style) {
  std::string seen = observed.is_preloaded
                         ? "threads, locks, waits and the heap, through the preloaded runtime"
                         : "the instrumented code";
  if (observed.functions > 0) seen += "; " + counted(observed.functions, "declared function");
  std::vector<std::string> unseen;
  for (const ObservedCode::Rewritten& module : observed.watched) {
    seen += fmt::format("; the memory accesses of {} in {}",
                        counted(module.instructions, "instruction"), module.name);
    if (module.left_alone > 0)
      unseen.push_back(fmt::format("{} in {} that cannot be handled",
                                   counted(module.left_alone, "instruction"), module.name));
    if (module.unlisted_bytes > 0)
      unseen.push_back(fmt::format("{} of code in {} that have no unwind table",
                                   counted(module.unlisted_bytes, "byte"), module.name));
  }
  for (const std::string& library : observed.awaited)
    seen += fmt::format("; the memory accesses in {}, once it is opened", library);
  if (!observed.unwatched.empty()) {
    unseen.push_back(
        fmt::format("memory accesses and atomics in {} (see --watch-memory and --watch-library)",
                    fmt::join(observed.unwatched, ", ")));
  }
  if (!observed.watched.empty() || !observed.awaited.empty())
    unseen.emplace_back("what a thread of watched code does to its own stack and thread-locals");
  unseen.emplace_back("accesses inside the C and C++ run-time libraries");
  write_prose(out, "  Observed: " + seen + '.', style);
  write_prose(out, fmt::format("  Not observed: {}.", fmt::join(unseen, "; ")), style);
}

void write_detector_reports(std::ostream& out, const Summary& summary, const TextStyle& style,
                            bool briefly) {
  const std::span<const ResolvedReport> all = summary.detector_reports;
  const auto races =
      static_cast<std::size_t>(std::ranges::count_if(all, is_race, &ResolvedReport::kind));
  write_list(out, all.first(races),
             counted(races, "data race") + " (--fail-on race minimizes one):", style, briefly);
  write_list(out, all.subspan(races),
             counted(all.size() - races, "suspicion") + ", which may be wrong:", style, briefly);
  if (summary.has_more_detector_reports)
    write_prose(out, "  Further runs had others, which are not described.", style);
}

}  // namespace stressmin
