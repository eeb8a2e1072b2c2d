#include "explain/report/json.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "explain/report/cause_text.hpp"
#include "explain/report/counterexample.hpp"
#include "explain/report/critical_events.hpp"
#include "explain/report/failure_text.hpp"
#include "explain/report/proof_text.hpp"
#include "explain/report/suite_text.hpp"
#include "explain/report/summary.hpp"
#include "explain/report/suppressed.hpp"
#include "explain/report/wording.hpp"
#include "trace/event_identity.hpp"
#include "trace/names.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {
namespace {

using Json = nlohmann::ordered_json;

void add_size(Json& object, const RunSize& size) {
  object["threads"] = size.threads;
  object["calls"] = size.calls;
  object["preemptions"] = size.preemptions;
  object["events"] = size.events;
}

void add_smaller_test(Json& object, const SmallerTest& smaller) {
  object["patch"] = smaller.patch;
  object["builds"] = smaller.builds;
  Json& edits = object["edits"] = Json::array();
  for (const NumberEdit& edit : smaller.edits) {
    Json& entry =
        edits.emplace_back(edit.argument == kNone ? Json{{"location", edit.location}}
                                                  : Json{{"argument", edit.argument + 1}});
    if (!edit.name.empty()) entry["name"] = edit.name;
    entry["from"] = edit.from;
    entry["to"] = edit.to;
  }
}

Json object_for(const OrderChange& change) {
  constexpr std::array kKinds = {"order", "failure_order", "fence_before"};
  return {{"change", kKinds.at(static_cast<std::size_t>(change.kind))},
          {"kind", name_of(change.operation)},
          {"location", change.location},
          {"function", change.function},
          {"from", name_of(change.from)},
          {"to", name_of(change.to)}};
}

Json list_of(const Run& run, std::span<const ReducedHold> holds) {
  Json list = Json::array();
  for (const ReducedHold& hold : holds) {
    const auto stack = std::ranges::find(run.call_stacks, hold.place, &CallStack::stack_hash);
    const SourceLine* chief =
        stack == run.call_stacks.end()
            ? nullptr
            : chief_frame(stack->source.empty() ? stack->library : stack->source);
    list.push_back({{"thread", index_of(run, hold.thread)},
                    {"location", chief == nullptr ? "" : location_of(run, *chief)},
                    {"function", chief == nullptr ? "" : chief->function},
                    {"arrival", hold.arrival == 0 ? Json() : Json(hold.arrival)}});
  }
  return list;
}

void add_reduction(Json& object, const Run& run, const Reduction& reduction) {
  object["schedule_dependent"] = reduction.schedule_dependent;
  add_size(object["original"], reduction.original);
  object["concurrent_calls"] =
      run.totals.calls -
      static_cast<std::uint64_t>(std::ranges::count_if(
          run.calls, [](const Call& call) { return call.phase != Phase::concurrent; }));
  // They are not known of a trace in an older format, or of one that there was no time for.
  if (!reduction.holds.empty() || run.totals.preemptions == 0)
    object["holds"] = list_of(run, reduction.holds);
  if (reduction.cause) object["cause"] = explain(run, *reduction.cause);
  object["cause_verified"] =
      reduction.cause && reduction.cause->check == Cause::Check::failure_is_gone;
  if (reduction.cause) {
    if (const Comparison& check = reduction.cause->comparison; check.control_runs > 0) {
      object["cause_check"] = {{"runs", check.runs},
                               {"failures", 0},
                               {"control_runs", check.control_runs},
                               {"control_failures", check.control_failures}};
    }
    for (const OrderChange& change : reduction.cause->fix)
      object["fix"].push_back(object_for(change));
  }
  if (!reduction.notes.empty()) object["notes"] = reduction.notes;
  if (reduction.smaller_test) add_smaller_test(object, *reduction.smaller_test);
}

Json list_of(const Run& run, std::span<const Answer> answers) {
  constexpr std::array kPhases = {"concurrent", "prefix", "observing"};
  constexpr std::array kKinds = {"returned", "threw", "blocked", "cut_short"};
  Json list = Json::array();
  for (const Answer& answer : answers) {
    const Call& call = run.calls[answer.call];
    list.push_back({{"call", call.text},
                    {"thread", call.thread},
                    {"phase", kPhases.at(static_cast<std::size_t>(call.phase))},
                    {"ending", kKinds.at(static_cast<std::size_t>(answer.kind))},
                    {"result", answer.text}});
  }
  return list;
}

Json counterexample_of(const Trace& trace) {
  const LinearizabilityViolation& violation = *trace.run.failure->violation;
  Json object = {{"calls", list_of(trace.run, violation.answers)}};
  const auto culprit = std::ranges::find(violation.answers, violation.culprit, &Answer::call);
  if (culprit != violation.answers.end())
    object["unexplained"] = culprit - violation.answers.begin();
  for (const std::vector<Answer>& order : violation.orders)
    object["serial_orders"].push_back(list_of(trace.run, order));
  object["source"] = fmt::format("{}\n", fmt::join(write_as_test(trace), "\n"));
  return object;
}

void add_clustering(Json& object, const Clustering& clustering) {
  object["clusters"] = Json::array();
  for (const Cluster& cluster : clustering.clusters) {
    Json added = {{"test", cluster.test},
                  {"kind", cluster.kind},
                  {"methods", cluster.methods},
                  {"size", cluster.failures}};
    added["smallest"]["trace"] = cluster.members.front().path;
    add_size(added["smallest"], cluster.members.front().size);
    for (const Cluster::Member& member : cluster.members) added["traces"].push_back(member.path);
    object["clusters"].push_back(std::move(added));
  }
  object["order"] = clustering.order;
}

Json critical_steps_of(const Trace& trace) {
  const Run& run = trace.run;
  const Wrappers wrappers(run);
  Json list = Json::array();
  for (const MarkedStep& step : critical_steps(trace)) {
    const Frames user = wrappers.callers_of(step.call_stack, step.kind);
    const Frames library = step.shows_library || user.empty() ? step.call_stack.library : Frames();
    Json stack = Json::array();
    for (const Frames frames : {library, user}) {
      for (const SourceLine& frame : frames)
        stack.push_back({{"function", frame.function}, {"location", location_of(run, frame)}});
    }
    const SourceLine* chief = chief_frame(user.empty() ? library : user);
    list.push_back({{"thread", step.thread == kNone ? run.threads.size() : step.thread},
                    {"kind", name_of(step.kind)},
                    {"object", step.object},
                    {"location", chief == nullptr ? "" : location_of(run, *chief)},
                    {"function", chief == nullptr ? "" : chief->function},
                    {"stack", std::move(stack)}});
  }
  return list;
}

void add_trace(Json& object, const Trace& trace) {
  const Run& run = trace.run;
  if (trace.program.mutant) object["mutant"] = trace.program.mutant->id();
  object["failure"] = {{"kind", name_of(run.failure->kind)},
                       {"message", run.failure->message},
                       {"location", shown_location_of_failure(run)}};
  if (const std::string_view instruction = instruction_of(run, run.failure->call_stack);
      !instruction.empty())
    object["failure"]["instruction"] = instruction;
  add_size(object, size_of(run));
  object["switches"] = run.totals.switches;
  object["memory"] = name_of(trace.scenario.memory);
  object["weak_choices"] = run.totals.weak_choices;
  if (run.stall.thread != kNone)
    object["stall"] = std::chrono::duration<double>(run.stall.rounded()).count();
  object["fingerprint"] = fmt::format("{:016x}", fingerprint_of(run));
  if (trace.reduction) add_reduction(object, run, *trace.reduction);
  if (Json critical = critical_steps_of(trace); trace.reduction || !critical.empty())
    object["critical"] = std::move(critical);
  if (run.failure->violation) object["counterexample"] = counterexample_of(trace);
}

Json object_for(const ResolvedReport& detector_report) {
  Json object = {{"detector", detector_of(detector_report.kind)}};
  for (const ResolvedReport::Access& access : detector_report.accesses) {
    object["events"].push_back({{"thread", access.thread},
                                {"kind", name_of(access.kind)},
                                {"object", access.object},
                                {"location", access.location},
                                {"stack", access.stack}});
  }
  for (const ResolvedReport& related : detector_report.related)
    object["related"].push_back(object_for(related));
  return object;
}

Json object_for(const Coverage& coverage) {
  Json object = {{"saturated", coverage.is_saturated}, {"partial", coverage.is_partial}};
  if (coverage.warnings) object["warnings"] = *coverage.warnings;
  for (const Coverage::Curve& curve : coverage.curves) {
    Json points = Json::array();
    for (const Coverage::Curve::Point& point : curve.points)
      points.push_back({point.runs, point.tasks});
    object["metrics"][kMetricNames.at(static_cast<std::size_t>(curve.metric)).data()] = {
        {"tasks", curve.tasks.size()}, {"curve", std::move(points)}};
  }
  return object;
}

Json object_for(const Tuning& tuning) {
  Json object = {{"fitness", tuning.fitness}, {"runs", tuning.runs}, {"failures", tuning.failures}};
  for (const Tuning::Generation& each : tuning.generations)
    object["generations"].push_back(
        {{"best", each.best}, {"mean", each.mean}, {"failures", each.failures}});
  return object;
}

Json object_for(const ObservedCode& observed) {
  Json object = {{"preloaded", observed.is_preloaded},
                 {"functions", observed.functions},
                 {"watched", Json::array()},
                 {"awaited", observed.awaited},
                 {"unwatched", observed.unwatched}};
  for (const ObservedCode::Rewritten& module : observed.watched) {
    object["watched"].push_back({{"module", module.name},
                                 {"instructions", module.instructions},
                                 {"trapped", module.trapped},
                                 {"left_alone", module.left_alone},
                                 {"unlisted_bytes", module.unlisted_bytes}});
  }
  return object;
}

void add_summary(Json& object, const Summary& summary) {
  Json& search = object["search"] = {{"strategy", summary.strategy},
                                     {"runs", summary.runs},
                                     {"steps", summary.steps},
                                     {"cut_runs", summary.cut_runs},
                                     {"lasting_runs", summary.lasting_runs},
                                     {"weak_runs", summary.weak_runs},
                                     {"checked_runs", summary.checked_runs},
                                     {"witnessed_runs", summary.witnessed_runs},
                                     {"behaviours", summary.reach.behaviours},
                                     {"places", summary.reach.places},
                                     {"pairs", summary.reach.pairs},
                                     {"pairs_in_both_orders", summary.reach.pairs_in_both_orders},
                                     {"earlier_runs", summary.reach.earlier_runs},
                                     {"last_new_run", summary.reach.runs_to_last_novelty}};
  for (const Summary::Share& share : summary.shares) search["tried"][share.strategy] = share.runs;
  if (!summary.found_by.empty()) search["found_by"] = summary.found_by;
  if (const std::optional<Exhaustion>& covered = summary.exhaustion) {
    search["covered"] = {
        {"preemptions", covered->preemptions ? Json(*covered->preemptions) : Json("all")},
        {"finished", covered->is_finished},
        {"cut_spins", covered->has_cut_spins}};
  }
  if (const std::optional<DporProgress>& dpor = summary.dpor) {
    search["dpor"] = {{"classes", dpor->classes},
                      {"redundant_runs", dpor->redundant_runs},
                      {"open_runs", dpor->open_runs},
                      {"gaps", names_of_gaps(summary.gaps)}};
  }
  search["gaps"] = names_of_gaps(summary.gaps);
  if (const std::optional<Generation>& made = summary.generation) {
    search["generated"] = {{"tests", made->tests},
                           {"explored", made->explored},
                           {"skipped", made->skipped},
                           {"prefixes", made->prefixes}};
  }
  if (summary.coverage) object["coverage"] = object_for(*summary.coverage);
  if (summary.tuning) object["tuning"] = object_for(*summary.tuning);
  object["races"] = Json::array();
  for (const ResolvedReport& detector_report : summary.detector_reports) {
    object[is_race(detector_report.kind) ? "races" : "suspicions"].push_back(
        object_for(detector_report));
  }
}

Json object_for(const TestResult& test_result, const Effort& effort) {
  Json object = {{"outcome", test_result.trace ? "fail" : "pass"},
                 {"runs", effort.runs},
                 {"seconds", std::round(effort.seconds * 1e4) / 1e4},
                 {"seed", test_result.seed}};
  if (!test_result.test.empty()) object["test"] = test_result.test;
  if (!test_result.path.empty()) object["trace"] = test_result.path;
  if (test_result.trace) add_trace(object, *test_result.trace);
  if (test_result.candidates) object["candidates"] = *test_result.candidates;
  if (!test_result.settings_path.empty()) object["settings"] = test_result.settings_path;
  if (test_result.occurrences) object["occurrences"] = *test_result.occurrences;
  if (test_result.clustering) add_clustering(object, *test_result.clustering);
  if (test_result.observed) object["observed"] = object_for(*test_result.observed);
  if (test_result.summary) add_summary(object, *test_result.summary);
  for (const TestResult& failure : test_result.failures)
    object["failures"].push_back(object_for(failure, failure.effort));
  return object;
}

/// With several tests, the lists at the top cover all of them.
void gather_lists(Json& object, std::span<const TestResult> test_results) {
  for (const char* list : {"races", "suspicions", "failures", "clusters", "order"}) {
    if (object.contains(list)) object[list].clear();
    for (const TestResult& test_result : test_results) {
      for (Json& item : object_for(test_result, {}).value(list, Json::array()))
        object[list].push_back(std::move(item));
    }
  }
}

void add_suppressions(Json& object, const SuppressionCounts& counts) {
  if (counts.empty()) return;
  object["suppressed"] = Json::array();
  object["unmatched_suppressions"] = Json::array();
  for (const auto& [entry, count] : counts) {
    if (count == 0) {
      object["unmatched_suppressions"].push_back(entry);
    } else {
      object["suppressed"].push_back({{"entry", entry}, {"count", count}});
    }
  }
}

std::string line_of(const Json& object) {
  return object.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string to_json(std::span<const TestResult> test_results,
                    std::span<const std::string> warnings) {
  Effort total;
  for (const TestResult& test_result : test_results) {
    total.runs += test_result.effort.runs;
    total.seconds += test_result.effort.seconds;
  }
  const auto failed =
      std::ranges::find_if(test_results, [](const TestResult& v) { return v.trace.has_value(); });
  Json object = object_for(failed == test_results.end() ? test_results.front() : *failed, total);
  if (test_results.size() > 1) {
    if (failed == test_results.end()) object.erase("test");
    gather_lists(object, test_results);
    for (const TestResult& test_result : test_results)
      object["tests"].push_back(object_for(test_result, test_result.effort));
  }
  add_suppressions(object, suppressions_of(test_results));
  for (const std::string& warning : warnings) object["warnings"].push_back(warning);
  return line_of(object);
}

std::string to_json(const Clustering& clustering) {
  Json object;
  add_clustering(object, clustering);
  return line_of(object);
}

std::string to_json(const SuiteResult& suite) {
  const auto failed = std::ranges::find_if(
      suite.cases, [](const CaseResult& test) { return test.trace && !test.same_as; });
  Json object = failed == suite.cases.end() ? object_for({.seed = suite.seed}, suite.effort)
                                            : object_for(*failed, suite.effort);
  object.erase("search");
  if (const std::optional<std::string> problem = problem_of(suite)) {
    object["outcome"] = name_of(CaseOutcome::error);
    object["error"] = *problem;
  }
  object["interrupted"] = suite.was_interrupted;
  object["index"] = suite.index;
  object["races"] = Json::array();
  for (const ResolvedReport& report : suite.total.detector_reports) {
    if (is_race(report.kind)) object["races"].push_back(object_for(report));
  }
  add_suppressions(object, suite.total.suppressed);
  if (suite.total.coverage) object["coverage"] = object_for(*suite.total.coverage);
  Json& tests = object["tests"] = Json::array();
  for (const CaseResult& test : suite.cases) {
    Json& added = tests.emplace_back(object_for(test, test.effort));
    added["outcome"] = name_of(test.outcome);
    added["program"] = test.program;
    added["entry"] = test.entry;
    if (!test.reason.empty())
      added[test.outcome == CaseOutcome::error ? "error" : "reason"] = test.reason;
    if (test.trace) added["page"] = (test.same_as ? suite.cases[*test.same_as] : test).page;
    if (test.same_as) added["same_as"] = *test.same_as;
    if (!test.warnings.empty()) added["warnings"] = test.warnings;
  }
  return line_of(object);
}

std::string error_to_json(const std::string& message, std::span<const TestResult> test_results,
                          std::span<const std::string> warnings) {
  Json object = {{"error", message}};
  gather_lists(object, test_results);
  for (const std::string& warning : warnings) object["warnings"].push_back(warning);
  return line_of(object);
}

}  // namespace stressmin
