#include "report/json.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "report/counterexample.hpp"
#include "report/summary.hpp"
#include "report/wording.hpp"
#include "trace/event_identity.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using Json = nlohmann::ordered_json;

void add_size(Json& object, const RunSize& size) {
  object["threads"] = size.threads;
  object["calls"] = size.calls;
  object["preemptions"] = size.preemptions;
  object["events"] = size.events;
}

void add_reduction(Json& object, const Run& run, const Reduction& reduction) {
  object["schedule_dependent"] = reduction.schedule_dependent;
  add_size(object["original"], reduction.original);
  object["concurrent_calls"] =
      run.totals.calls -
      static_cast<std::uint64_t>(std::ranges::count_if(
          run.calls, [](const Call& call) { return call.phase != Phase::concurrent; }));
  if (reduction.cause) object["cause"] = explain(run, *reduction.cause);
  if (!reduction.notes.empty()) object["notes"] = reduction.notes;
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
  const Testimony& testimony = *trace.run.failure->testimony;
  Json object = {{"calls", list_of(trace.run, testimony.answers)}};
  const auto culprit = std::ranges::find(testimony.answers, testimony.culprit, &Answer::call);
  if (culprit != testimony.answers.end())
    object["unexplained"] = culprit - testimony.answers.begin();
  for (const std::vector<Answer>& order : testimony.orders)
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

void add_trace(Json& object, const Trace& trace) {
  const Run& run = trace.run;
  object["failure"] = {{"kind", name_of(run.failure->kind)},
                       {"message", run.failure->message},
                       {"location", run.failure->location}};
  if (const std::string_view instruction = instruction_of(run, run.failure->place);
      !instruction.empty())
    object["failure"]["instruction"] = instruction;
  add_size(object, size_of(run));
  object["switches"] = run.totals.switches;
  object["fingerprint"] = fmt::format("{:016x}", fingerprint_of(run));
  if (trace.reduction) add_reduction(object, run, *trace.reduction);
  if (run.failure->testimony) object["counterexample"] = counterexample_of(trace);
}

Json object_for(const HazardReport& hazard) {
  Json object = {{"detector", detector_of(hazard.kind)}};
  for (const HazardReport::Party& party : hazard.parties) {
    object["events"].push_back({{"thread", party.thread},
                                {"kind", name_of(party.kind)},
                                {"object", party.object},
                                {"location", party.location},
                                {"stack", party.stack}});
  }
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

Json object_for(const Survey& survey) {
  Json object = {{"preloaded", survey.is_preloaded},
                 {"functions", survey.functions},
                 {"watched", Json::array()},
                 {"awaited", survey.awaited},
                 {"unwatched", survey.unwatched}};
  for (const Survey::Rewritten& module : survey.watched) {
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
                                     {"checked_runs", summary.checked_runs},
                                     {"witnessed_runs", summary.witnessed_runs},
                                     {"behaviours", summary.behaviours}};
  for (const Summary::Share& share : summary.shares) search["tried"][share.strategy] = share.runs;
  if (!summary.found_by.empty()) search["found_by"] = summary.found_by;
  if (const std::optional<Exhaustion>& covered = summary.exhaustion) {
    search["covered"] = {
        {"preemptions", covered->preemptions ? Json(*covered->preemptions) : Json("all")},
        {"finished", covered->is_finished},
        {"cut_spins", covered->has_cut_spins}};
  }
  if (const std::optional<Generation>& made = summary.generation) {
    search["generated"] = {{"tests", made->tests},
                           {"explored", made->explored},
                           {"skipped", made->skipped},
                           {"prefixes", made->prefixes}};
  }
  if (summary.coverage) object["coverage"] = object_for(*summary.coverage);
  if (summary.tuning) object["tuning"] = object_for(*summary.tuning);
  object["races"] = Json::array();
  for (const HazardReport& hazard : summary.hazards) {
    object[is_race(hazard.kind) ? "races" : "suspicions"].push_back(object_for(hazard));
  }
}

Json object_for(const Verdict& verdict, const Effort& effort) {
  Json object = {{"outcome", verdict.trace ? "fail" : "pass"},
                 {"runs", effort.runs},
                 {"seconds", std::round(effort.seconds * 1e4) / 1e4},
                 {"seed", verdict.seed}};
  if (!verdict.test.empty()) object["test"] = verdict.test;
  if (!verdict.path.empty()) object["trace"] = verdict.path;
  if (verdict.trace) add_trace(object, *verdict.trace);
  if (verdict.candidates) object["candidates"] = *verdict.candidates;
  if (!verdict.settings_path.empty()) object["settings"] = verdict.settings_path;
  if (verdict.occurrences) object["occurrences"] = *verdict.occurrences;
  if (verdict.clustering) add_clustering(object, *verdict.clustering);
  if (verdict.survey) object["observed"] = object_for(*verdict.survey);
  if (verdict.summary) add_summary(object, *verdict.summary);
  for (const Verdict& failure : verdict.failures)
    object["failures"].push_back(object_for(failure, failure.effort));
  return object;
}

/// With several tests, the lists at the top cover all of them.
void gather_lists(Json& object, std::span<const Verdict> verdicts) {
  for (const char* list : {"races", "suspicions", "failures", "clusters", "order"}) {
    if (object.contains(list)) object[list].clear();
    for (const Verdict& verdict : verdicts) {
      for (Json& item : object_for(verdict, {}).value(list, Json::array()))
        object[list].push_back(std::move(item));
    }
  }
}

std::string line_of(const Json& object) {
  return object.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string to_json(std::span<const Verdict> verdicts, std::span<const std::string> warnings) {
  Effort total;
  for (const Verdict& verdict : verdicts) {
    total.runs += verdict.effort.runs;
    total.seconds += verdict.effort.seconds;
  }
  const auto failed =
      std::ranges::find_if(verdicts, [](const Verdict& v) { return v.trace.has_value(); });
  Json object = object_for(failed == verdicts.end() ? verdicts.front() : *failed, total);
  if (verdicts.size() > 1) {
    if (failed == verdicts.end()) object.erase("test");
    gather_lists(object, verdicts);
    for (const Verdict& verdict : verdicts)
      object["tests"].push_back(object_for(verdict, verdict.effort));
  }
  for (const std::string& warning : warnings) object["warnings"].push_back(warning);
  return line_of(object);
}

std::string to_json(const Clustering& clustering) {
  Json object;
  add_clustering(object, clustering);
  return line_of(object);
}

std::string error_to_json(const std::string& message, std::span<const Verdict> verdicts,
                          std::span<const std::string> warnings) {
  Json object = {{"error", message}};
  gather_lists(object, verdicts);
  for (const std::string& warning : warnings) object["warnings"].push_back(warning);
  return line_of(object);
}

}  // namespace stressmin
