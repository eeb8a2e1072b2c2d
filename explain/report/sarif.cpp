#include "explain/report/sarif.hpp"

#include <fmt/format.h>

#include <cctype>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "explain/report/cause_text.hpp"
#include "explain/report/critical_events.hpp"
#include "explain/report/failure_text.hpp"
#include "explain/report/faulty_line.hpp"
#include "explain/report/mutation_text.hpp"
#include "explain/report/step_text.hpp"
#include "explain/report/summary.hpp"
#include "explain/report/wording.hpp"
#include "os/repository.hpp"
#include "replay/outcome/stable_names.hpp"
#include "trace/hash.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using Sarif = nlohmann::ordered_json;

/// Braces would be placeholders, and a bracket before a parenthesis would end a link.
Sarif sarif_message(std::string_view text) {
  const bool has_link = text.find("](") != std::string_view::npos;
  std::string plain;
  for (const char letter : text) {
    if (letter == '{' || letter == '}') plain += letter;
    if (has_link && (letter == '[' || letter == ']' || letter == '\\')) plain += '\\';
    plain += letter;
  }
  return {{"text", plain}};
}

std::string percent_encoded(std::string_view path) {
  std::string uri;
  for (const unsigned char letter : path) {
    const bool is_safe =
        std::isalnum(letter) != 0 ||
        std::string_view("/-._~").find(static_cast<char>(letter)) != std::string_view::npos;
    uri += is_safe ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return uri;
}

Sarif sarif_location(const SourceLine& line, std::string_view message = {}) {
  Sarif location = Sarif::object();
  if (!line.file.empty()) {
    Sarif& physical = location["physicalLocation"];
    const std::optional<std::filesystem::path> relative = path_in_repository(line.file);
    physical["artifactLocation"] =
        relative ? Sarif{{"uri", percent_encoded(relative->native())}, {"uriBaseId", "%SRCROOT%"}}
                 : Sarif{{"uri", "file://" + percent_encoded(line.file)}};
    if (line.line != 0) physical["region"] = {{"startLine", line.line}};
  }
  if (!line.function.empty())
    location["logicalLocations"].push_back(
        {{"fullyQualifiedName", line.function}, {"kind", "function"}});
  if (!message.empty()) location["message"] = sarif_message(message);
  return location;
}

/// The steps of one result, in the order in which they happen.
class CodeFlow {
 public:
  void add(ThreadIndex thread, const SourceLine* line, const std::string& what) {
    if (line == nullptr) return;
    steps_[thread].push_back(
        {{"location", sarif_location(*line, what)}, {"executionOrder", ++order_}});
  }

  void add_to(Sarif& result) const {
    for (const auto& [thread, steps] : steps_) {
      const std::string name = thread == kNone ? "a later thread" : thread_name(thread);
      result["codeFlows"][0]["threadFlows"].push_back(
          {{"id", name}, {"message", sarif_message(name)}, {"locations", steps}});
    }
  }

 private:
  std::map<ThreadIndex, Sarif> steps_;
  int order_ = 0;
};

CodeFlow flow_of(const Trace& trace) {
  const Run& run = trace.run;
  const StepWriter writer(run);
  const auto line_at = [&](CallStackIndex stack) {
    return stack == kNone ? nullptr : chief_frame(run.call_stacks[stack].source);
  };
  CodeFlow flow;
  for (const MarkedStep& step : critical_steps(trace)) {
    flow.add(step.thread, chief_frame(writer.frames_of(step)),
             StepWriter::noun_for(step) + (step.is_reached() ? "" : " (not reached)"));
  }
  const std::vector<const Waiter*> waiters = chief_waiters(*run.failure);
  for (const Waiter* waiter : waiters)
    flow.add(waiter->thread, line_at(waiter->call_stack), describe_wait(run, *waiter));
  if (waiters.empty() && run.failure->kind != FailureKind::race)
    flow.add(run.failure->thread, line_at(run.failure->call_stack), describe_failure(run));
  return flow;
}

class SarifLog {
 public:
  void add(const TestResult& test) {
    for (const TestResult& failure : test.failures) add(failure);
    if (test.trace && test.failures.empty()) add_failure(*test.trace, test);
    if (test.summary && test.summary->unfinished && !test.trace)
      add_problem(describe_unfinished(*test.summary, test.test));
  }

  /// A race that is a failure too is listed once.
  void add_races(const Summary& summary) {
    for (const ResolvedReport& race : summary.detector_reports) {
      if (!is_race(race.kind) || names_.contains(race.stable_name)) continue;
      const ResolvedReport::Access& first = race.accesses.front();
      const ResolvedReport::Access& second = race.accesses.back();
      Sarif& result = add_result(
          "race", "warning",
          fmt::format("Data race on {}: nothing orders the {} at {} and the {} at {}.",
                      second.object.empty() ? "memory" : second.object, name_of(first.kind),
                      first.location, name_of(second.kind), second.location),
          second.line, race.stable_name);
      CodeFlow flow;
      for (const ResolvedReport::Access& access : race.accesses)
        flow.add(access.thread, &access.line,
                 fmt::format("{} {}", name_of(access.kind), access.object));
      flow.add_to(result);
    }
  }

  /// Results with one name are told apart by their order.
  Sarif& add_result(std::string_view rule, std::string_view level, const std::string& message,
                    const std::optional<SourceLine>& line, const std::string& stable_name) {
    rules_.emplace(rule);
    names_.insert(stable_name);
    Sarif result = {{"ruleId", rule}, {"level", level}, {"message", sarif_message(message)}};
    if (line) result["locations"].push_back(sarif_location(*line));
    result["partialFingerprints"]["stressmin/v1"] =
        fmt::format("{:016x}:{}", hash_text(stable_name), names_.count(stable_name));
    return results_.emplace_back(std::move(result));
  }

  void add_problem(const std::string& text) {
    problems_.push_back({{"level", "error"}, {"message", sarif_message(text)}});
  }

  void write(std::ostream& out) const {
    Sarif rules = Sarif::array();
    for (const std::string& rule : rules_)
      rules.push_back({{"id", rule}, {"shortDescription", sarif_message("stressmin: " + rule)}});
    const Sarif run = {
        {"tool",
         {{"driver", {{"name", "stressmin"}, {"version", STRESSMIN_VERSION}, {"rules", rules}}}}},
        {"invocations", Sarif::array({Sarif{{"executionSuccessful", problems_.empty()},
                                            {"toolExecutionNotifications", problems_}}})},
        {"results", results_}};
    const Sarif log = {{"$schema",
                        "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                        "sarif-schema-2.1.0.json"},
                       {"version", "2.1.0"},
                       {"runs", Sarif::array({run})}};
    out << log.dump(2, ' ', true, Sarif::error_handler_t::replace) << '\n';
  }

 private:
  void add_failure(const Trace& trace, const TestResult& test) {
    std::string message = fmt::format("{}: {}", test.title, describe_failure(trace.run));
    if (trace.reduction && trace.reduction->cause) {
      const Cause& cause = *trace.reduction->cause;
      const std::string check = describe_check(cause);
      message = fmt::format("{}{}{}\n\n{}", explain(trace.run, cause), check.empty() ? "" : " ",
                            check, message);
    }
    Sarif& result = add_result(name_of(trace.run.failure->kind), "error", message,
                               faulty_line_of(trace), stable_name_of_failure(trace.run).entry());
    flow_of(trace).add_to(result);
    result["properties"] = {{"test", test.title}, {"trace", file_name(test.path)}};
  }

  Sarif results_ = Sarif::array();
  Sarif problems_ = Sarif::array();
  std::set<std::string> rules_;
  std::multiset<std::string> names_;
};

}  // namespace

void write_sarif(std::ostream& out, std::span<const TestResult> test_results) {
  SarifLog log;
  for (const TestResult& test : test_results) log.add(test);
  for (const TestResult& test : test_results) {
    if (test.summary) log.add_races(*test.summary);
  }
  log.write(out);
}

void write_sarif(std::ostream& out, const SuiteResult& suite) {
  SarifLog log;
  for (const CaseResult& test : suite.cases) {
    if (test.trace && !test.same_as) log.add(test);
    if (test.outcome == CaseOutcome::error) log.add_problem(test.test + ": " + test.reason);
  }
  log.add_races(suite.total);
  log.write(out);
}

void write_sarif(std::ostream& out, const MutationResult& result) {
  SarifLog log;
  const auto name_for = [](std::string_view what, const SourceLine& line) {
    return fmt::format("{} in {} of {}", what, line.function, file_name(line.file));
  };
  for (const MutantResult& each : result.mutants) {
    const SourceLine line{each.mutant.function, each.path, each.mutant.line};
    const std::string_view rule = name_of(each.mutant.mutation);
    if (each.status == MutantStatus::survived)
      log.add_result(rule, "warning", "Survived: " + describe(each), line, name_for(rule, line));
    if (each.status == MutantStatus::error) log.add_problem(describe(each));
  }
  for (const Catalog::Gap& gap : result.gaps) {
    const SourceLine line{gap.function, gap.source.path, gap.source.line};
    log.add_result("not-reached", "note", "Not reached: " + describe(gap), line,
                   name_for("not-reached", line));
  }
  log.write(out);
}

}  // namespace stressmin
