#include "report/json.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "report/wording.hpp"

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
  object["concurrent_calls"] = std::ranges::count(run.calls, false, &Call::in_prefix);
  if (reduction.cause) object["cause"] = explain(run, *reduction.cause);
  if (!reduction.notes.empty()) object["notes"] = reduction.notes;
}

Json object_for(const Verdict& verdict, const Effort& effort) {
  Json object = {{"outcome", verdict.trace ? "fail" : "pass"},
                 {"runs", effort.runs},
                 {"seconds", std::round(effort.seconds * 1e4) / 1e4},
                 {"seed", verdict.seed}};
  if (!verdict.test.empty()) object["test"] = verdict.test;
  if (!verdict.path.empty()) object["trace"] = verdict.path;
  if (!verdict.trace) return object;
  const Run& run = verdict.trace->run;
  object["failure"] = {{"kind", name_of(run.failure->kind)},
                       {"message", run.failure->message},
                       {"location", run.failure->location}};
  add_size(object, size_of(run));
  object["fingerprint"] = fmt::format("{:016x}", fingerprint_of(run));
  if (verdict.trace->reduction) add_reduction(object, run, *verdict.trace->reduction);
  if (verdict.candidates) object["candidates"] = *verdict.candidates;
  return object;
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
    for (const Verdict& verdict : verdicts)
      object["tests"].push_back(object_for(verdict, verdict.effort));
  }
  for (const std::string& warning : warnings) object["warnings"].push_back(warning);
  return line_of(object);
}

std::string error_to_json(const std::string& message) { return line_of({{"error", message}}); }

}  // namespace stressmin
