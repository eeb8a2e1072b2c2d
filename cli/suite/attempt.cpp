#include "cli/suite/attempt.hpp"

#include <algorithm>
#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <filesystem>
#include <sstream>

#include "cli/session/trace_files.hpp"
#include "cli/suite/corpus_file.hpp"
#include "explain/report/summary.hpp"
#include "explain/report/warnings.hpp"
#include "os/error.hpp"
#include "os/interrupt.hpp"
#include "replay/divergence.hpp"
#include "search/confirmation.hpp"
#include "trace/format/file.hpp"
#include "trace/names.hpp"

namespace stressmin {

void serialize(auto& archive, ResolvedReport::Access& v) {
  archive(v.thread, v.kind, v.object, v.location, v.stack, v.line.function, v.line.file,
          v.line.line);
}
void serialize(auto& archive, ResolvedReport& v) {
  archive(v.kind, v.accesses, v.related, v.stable_name);
}
void serialize(auto& archive, Summary::Share& v) { archive(v.strategy, v.runs); }
void serialize(auto& archive, Exhaustion& v) {
  archive(v.preemptions, v.is_finished, v.has_cut_spins, v.is_of_a_shard);
}
void serialize(auto& archive, DporProgress& v) {
  archive(v.classes, v.redundant_runs, v.open_runs);
}
void serialize(auto& archive, Generation& v) {
  archive(v.tests, v.explored, v.skipped, v.prefixes, v.preemptions, v.is_sampled);
}

void serialize(auto& archive, Coverage::Curve::Point& v) { archive(v.runs, v.tasks); }
void serialize(auto& archive, Coverage::Curve& v) { archive(v.metric, v.points, v.tasks); }
void serialize(auto& archive, Coverage::Line& v) {
  archive(v.location, v.function, v.is_lock, v.is_contended);
}
void serialize(auto& archive, Coverage& v) {
  archive(v.curves, v.warnings, v.is_saturated, v.is_partial, v.lines, v.has_more_lines);
}

void serialize(auto& archive, Reach& v) { archive(cereal::binary_data(&v, sizeof v)); }

void serialize(auto& archive, Summary& v) {
  archive(v.strategy, v.runs, v.steps, v.cut_runs, v.checked_runs, v.witnessed_runs, v.reach,
          v.weak_runs, v.memory, v.lasting_runs, v.lasting_change, v.shares, v.found_by,
          v.exhaustion, v.dpor, v.gaps, v.generation, v.detector_reports,
          v.has_more_detector_reports, v.suppressed, v.coverage);
}

void serialize(auto& archive, Module& v) { archive(v.path, v.system); }
void serialize(auto& archive, Arrival& v) { archive(cereal::binary_data(&v, sizeof v)); }
void serialize(auto& archive, FileLine& v) { archive(v.path, v.line); }
void serialize(auto& archive, Survey& v) {
  archive(v.modules, v.arrivals, v.wrappers, v.workers, v.splits, v.longest);
}

void serialize(auto& archive, Attempt& v) {
  archive(v.end, v.problem, v.trace_path, v.effort.runs, v.effort.seconds, v.misses_its_mutant,
          v.has_needed_more_time, v.summary, v.survey, v.warnings);
}

namespace {

class WarningCollector final : public SessionListener {
 public:
  explicit WarningCollector(std::vector<std::string>& warnings) : warnings_(warnings) {}

  void on_warning(const std::string& warning) override {
    if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
  }

 private:
  std::vector<std::string>& warnings_;
};

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Calls `step` with a session on the case. An error of that is the attempt's end.
Attempt attempt_in_session(const Case& test, const SessionOptions& options, auto step) {
  const auto start = std::chrono::steady_clock::now();
  Attempt attempt;
  try {
    WarningCollector collector(attempt.warnings);
    Session session(options, collector, test.program);
    session.begin(test.program.test);
    step(session, attempt);
    attempt.effort.runs = session.effort().runs;
  } catch (const std::exception& error) {
    // What goes wrong after a failure has been saved takes nothing from it.
    if (attempt.end != Attempt::End::failed) attempt.end = Attempt::End::refused;
    attempt.problem = error.what();
    attempt.has_needed_more_time = dynamic_cast<const Undecided*>(&error) != nullptr;
  }
  attempt.effort.seconds = seconds_since(start);
  return attempt;
}

}  // namespace

std::string encode(const std::vector<Attempt>& attempts) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive archive(bytes);
  archive(attempts);
  return std::move(bytes).str();
}

std::vector<Attempt> decode_attempts(const std::string& bytes) {
  std::istringstream stream(bytes);
  cereal::BinaryInputArchive archive(stream);
  std::vector<Attempt> attempts;
  archive(attempts);
  return attempts;
}

std::vector<Attempt> probe_cases(std::span<const Case* const> cases, const SessionOptions& options,
                                 std::chrono::nanoseconds time_for_each,
                                 std::chrono::steady_clock::time_point end) {
  std::vector<Attempt> attempts;
  std::optional<ProcessExecutor> executor;
  for (const Case* test : cases) {
    const auto start = std::chrono::steady_clock::now();
    if (was_interrupted() || start > end) break;
    Attempt& attempt = attempts.emplace_back();
    try {
      if (!executor) executor.emplace(test->program, 1);
      executor->select_test(test->program.test);
      executor->testbed().time.set(std::chrono::steady_clock::now() + time_for_each);
      Plan plan{
          {.parameters = options.settings.setting.parameters}, {strategy::Exact()}, options.limits};
      plan.limits.pass_rule = test->pass_rule;
      if (executor->is_sequential(test->program.arguments, plan))
        attempt = {.end = Attempt::End::sequential, .warnings = executor->warnings()};
    } catch (const Error&) {
      executor.reset();  // The search of this case will meet the error again, and report it.
    }
    attempt.effort = {1, seconds_since(start)};
  }
  return attempts;
}

Attempt retry_case(const Case& test, const SessionOptions& options, const std::string& path) {
  return attempt_in_session(test, options, [&](Session& session, Attempt& attempt) {
    const std::optional<Trace> trace = reproduce_saved_failure(session, path);
    if (!trace) return;
    // The minimized trace of an earlier build is kept until there is a new one.
    attempt.trace_path = trace->reduction ? path : without_infix(path, "min");
    if (!trace->reduction) save_trace(*trace, attempt.trace_path);
    attempt.end = Attempt::End::failed;
  });
}

Attempt search_case(const Case& test, SessionOptions options, const std::string& path,
                    const std::optional<std::string>& corpus_path) {
  options.limits.pass_rule = test.pass_rule;
  options.needs_threads = options.shares_time = options.keeps_interrupted_search = true;
  return attempt_in_session(test, options, [&](Session& session, Attempt& attempt) {
    std::optional<CorpusFile> kept;
    if (corpus_path) kept.emplace(session, *corpus_path);
    const auto save = [&](const Trace& trace) {
      save_trace(trace, path);
      attempt.trace_path = path;
      attempt.end = Attempt::End::failed;
    };
    attempt.summary = session.search(save, kept ? &kept->corpus() : nullptr);
    // A search that has failed or has covered all is to be the same the next time.
    if (kept && attempt.end != Attempt::End::failed && session.saw_threads() &&
        !attempt.summary->exhaustion && !attempt.summary->unfinished)
      kept->save();
    std::erase(attempt.warnings, warning::no_second_thread(session.title()));
    if (test.program.is_binary() && test.program.watch.empty())
      attempt.warnings.push_back(warning::not_built_with_stressmin(file_name(test.program.path)));
    if (attempt.end == Attempt::End::failed) return;
    attempt.misses_its_mutant = session.misses_its_mutant();
    if (attempt.summary->unfinished) {
      attempt.end = Attempt::End::unfinished;
      attempt.problem = describe_unfinished(*attempt.summary, "");
    } else if (!session.saw_threads()) {
      attempt.end = Attempt::End::sequential;
    } else if (test.program.is_surveyed) {
      attempt.survey = session.survey();
      attempt.survey->longest = std::max(attempt.survey->longest, attempt.summary->longest);
    }
  });
}

Attempt search_mutant(const Case& test, const SessionOptions& options, const std::string& path) {
  Attempt found = search_case(test, options, path);
  if (found.end != Attempt::End::failed) return found;
  Case original = test;
  original.program.mutant.reset();
  Attempt control = attempt_in_session(original, options, [&](Session& session, Attempt& attempt) {
    const Trace trace = load_trace(path);
    if (!session.fails_along(trace)) return;
    attempt.end = Attempt::End::fails_unmutated;
    attempt.problem = describe_briefly(*trace.run.failure);
  });
  if (control.end == Attempt::End::open && !was_interrupted()) return found;
  std::filesystem::remove(path);
  return control;
}

Attempt minimize_case(const Case& test, const SessionOptions& options, const std::string& path,
                      const std::string& minimized_path) {
  return attempt_in_session(test, options, [&](Session& session, Attempt& attempt) {
    TestResult result{.trace = load_trace(path)};
    result.trace->program.needs_preload = test.program.needs_preload;
    shrink(session, result, minimized_path, session.usual_budget());
    attempt.trace_path = result.path;
    attempt.end = Attempt::End::failed;
  });
}

}  // namespace stressmin
