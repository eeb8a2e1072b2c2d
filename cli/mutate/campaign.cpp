#include "cli/mutate/campaign.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "cli/session/trace_files.hpp"
#include "explain/report/failure_text.hpp"
#include "explain/report/wording.hpp"
#include "os/error.hpp"
#include "os/interrupt.hpp"
#include "search/search.hpp"
#include "trace/format/file.hpp"

namespace stressmin {
namespace {

using std::chrono::steady_clock;

/// Returns the first race of a mutant's search that has a line at which the test has had none.
const ResolvedReport* new_race_in(const Summary& mutated, const Summary& unmutated) {
  std::set<std::string> known;
  const auto note = [&](const ResolvedReport& report) {
    for (const ResolvedReport::Access& access : report.accesses) known.insert(access.location);
  };
  for (const ResolvedReport& report : unmutated.detector_reports) {
    note(report);
    std::ranges::for_each(report.related, note);
  }
  const auto found =
      std::ranges::find_if(mutated.detector_reports, [&](const ResolvedReport& report) {
        return is_race(report.kind) &&
               std::ranges::any_of(report.accesses, [&](const auto& access) {
                 return !known.contains(access.location);
               });
      });
  return found == mutated.detector_reports.end() ? nullptr : &*found;
}

}  // namespace

Campaign::Campaign(const Catalog& catalog, std::vector<CaseState>& tests,
                   const SessionOptions& options, SessionListener& listener,
                   std::filesystem::path directory)
    : options_(options), listener_(listener), directory_(std::move(directory)) {
  for (const Catalog::Entry& entry : catalog.entries) {
    Subject& subject = subjects_.emplace_back(Subject{&entry, {entry.any_build(), entry.path}});
    for (const auto& [test, is_concurrent] : entry.tests)
      subject.trials.push_back({&tests[test], is_concurrent});
  }
}

void Campaign::run(steady_clock::time_point start) {
  start_ = start;
  const steady_clock::time_point last_start =
      options_.time ? start + *options_.time - kLeastSearchTime : steady_clock::time_point::max();
  // If the time does not reach for all, those that have had some are still a fair sample.
  std::vector<Subject*> order;
  order.reserve(subjects_.size());
  for (Subject& subject : subjects_) order.push_back(&subject);
  std::ranges::sort(order, {},
                    [](const Subject* each) { return hash_text(each->result.mutant.id()); });
  while (!was_interrupted() && steady_clock::now() < last_start) {
    std::list<Task> tasks;
    for (Subject* subject : order) {
      if (Trial* trial = next_trial(*subject)) tasks.push_back(task_for(*subject, *trial));
    }
    if (tasks.empty()) return;
    run_tasks(std::move(tasks), options_.jobs, last_start, [&] { show_progress(); });
  }
}

bool Campaign::is_open(const Trial& trial) const {
  return trial.counts() && !trial.is_proven && !trial.has_error &&
         (!options_.runs || trial.searches == 0);
}

Campaign::Trial* Campaign::next_trial(Subject& subject) const {
  const bool has_had_its_share =
      options_.runs ? subject.result.runs >= *options_.runs
                    : !options_.time && subject.spent + kLeastSearchTime > kDefaultSearchTime;
  if (!subject.result.trace.empty() || has_had_its_share) return nullptr;
  std::vector<Trial*> open;
  for (Trial& trial : subject.trials) {
    if (is_open(trial)) open.push_back(&trial);
  }
  // The likeliest test has killed others in the same function, or else has the shortest runs.
  std::ranges::stable_sort(open, {}, [&](const Trial* trial) {
    const auto kills = kills_.find({trial->test, subject.result.mutant.function});
    return std::tuple(!trial->is_concurrent,
                      kills == kills_.end() ? SIZE_MAX : SIZE_MAX - kills->second,
                      trial->test->survey.longest);
  });
  const auto next = std::ranges::min_element(open, {}, [&](Trial* const& trial) {
    return (trial->spent + kLeastSearchTime) * (&trial - open.data() + 1);
  });
  return next == open.end() ? nullptr : *next;
}

SessionOptions Campaign::options_for(const Subject& subject, const Trial& trial,
                                     std::size_t waiting) const {
  SessionOptions options = trial.test->own_options(options_);
  options.shard = {};
  options.seed = options_.seed.value_or(1) + trial.searches;
  options.stops_at_proof = true;
  options.known_length = trial.test->survey.longest;
  Seconds time = options_.runs ? Seconds::max() : trial.spent;
  if (options_.runs) {
    const auto tests = static_cast<std::uint64_t>(
        std::ranges::count_if(subject.trials, [&](const Trial& each) { return is_open(each); }));
    options.runs = std::max<std::uint64_t>(
        (*options_.runs - subject.result.runs) / std::max<std::uint64_t>(tests, 1), 1);
    if (!options_.time) return options;
  }
  const double turns = std::ceil(static_cast<double>(waiting) / options_.jobs);
  time =
      std::min(time, options_.time ? Seconds(start_ + *options_.time - steady_clock::now()) / turns
                                   : kDefaultSearchTime - subject.spent);
  options.time = std::max<std::chrono::nanoseconds>(
      std::chrono::ceil<std::chrono::nanoseconds>(time), kLeastSearchTime);
  return options;
}

Task Campaign::task_for(Subject& subject, Trial& trial) {
  const auto start = [&](std::size_t waiting, std::uint32_t jobs) -> Work {
    latest_ = subject.result.mutant.id();
    SessionOptions options = options_for(subject, trial, waiting);
    options.jobs = jobs;
    Case test = trial.test->test;
    test.program.is_surveyed = false;
    test.program.mutant = subject.entry->builds.at(trial.test->survey.modules.front().path);
    const std::string path = directory_ / (file_stem_for(latest_, {}) + ".bin");
    return [=]() -> std::vector<Attempt> { return {search_mutant(test, options, path)}; };
  };
  const auto finish = [&](const std::optional<std::vector<Attempt>>& attempts) {
    learn(subject, trial, attempts ? attempts->front() : attempt_of_a_dead_job());
  };
  return {trial.test->entry, start, finish};
}

void Campaign::learn(Subject& subject, Trial& trial, const Attempt& attempt) {
  MutantResult& result = subject.result;
  const Seconds spent(attempt.effort.seconds);
  trial.spent += spent;
  subject.spent += spent;
  result.tests += trial.searches++ == 0 ? 1 : 0;
  const auto conclude = [&](MutantStatus status, std::string finding) {
    subject.decisive = &trial;
    result.status = status;
    result.test = trial.test->test.name;
    result.finding = std::move(finding);
  };
  if (!trial.counts()) {
    if (!attempt.trace_path.empty()) std::filesystem::remove(attempt.trace_path);
    return;
  }
  if (const std::optional<Summary>& summary = attempt.summary) {
    result.runs += summary->runs;
    result.steps += summary->steps;
    trial.has_passed |=
        !summary->unfinished && !attempt.misses_its_mutant && summary->runs > summary->cut_runs;
    trial.is_proven = summary->is_proof();
    const ResolvedReport* race = new_race_in(*summary, *trial.test->result.summary);
    if (race != nullptr && result.status != MutantStatus::race)
      conclude(MutantStatus::race,
               fmt::format("data race on {} between {} and {}", race->accesses.front().object,
                           race->accesses.front().location, race->accesses.back().location));
  }
  if (attempt.end == Attempt::End::failed) {
    const Run run = load_trace(attempt.trace_path).run;
    conclude(run.failure->kind == FailureKind::race ? MutantStatus::race : MutantStatus::killed,
             describe_failure(run));
    result.trace = attempt.trace_path;
    result.steps += run.totals.events;
    ++kills_[{trial.test, result.mutant.function}];
  } else if (attempt.end == Attempt::End::fails_unmutated) {
    trial.test->settle(CaseOutcome::fail, attempt.problem);
    withdraw_verdicts_of_failing_tests();
  } else if (attempt.end == Attempt::End::refused && !was_interrupted()) {
    trial.has_error = !attempt.has_needed_more_time;
    if (result.status == MutantStatus::untried) conclude(MutantStatus::error, attempt.problem);
  }
}

void Campaign::withdraw_verdicts_of_failing_tests() {
  for (Subject& subject : subjects_) {
    if (subject.decisive == nullptr || subject.decisive->counts()) continue;
    MutantResult& result = subject.result;
    if (!result.trace.empty()) std::filesystem::remove(result.trace);
    subject.decisive = nullptr;
    result.status = MutantStatus::untried;
    result.test = result.trace = result.finding = "";
  }
}

MutantStatus Campaign::status_of(const Subject& subject) {
  if (subject.decisive != nullptr) return subject.result.status;
  if (std::ranges::all_of(subject.trials, &Trial::is_proven)) return MutantStatus::redundant;
  const auto has_passed = [](const Trial& trial) { return trial.counts() && trial.has_passed; };
  return std::ranges::any_of(subject.trials, has_passed) ? MutantStatus::survived
                                                         : MutantStatus::untried;
}

std::vector<MutantResult> Campaign::results() const {
  std::vector<MutantResult> results;
  for (const Subject& subject : subjects_) {
    if (std::ranges::any_of(subject.trials, &Trial::counts))
      results.emplace_back(subject.result).status = status_of(subject);
  }
  return results;
}

void Campaign::show_progress() const {
  std::map<MutantStatus, std::size_t> counts;
  for (const Subject& subject : subjects_) ++counts[status_of(subject)];
  listener_.on_progress(fmt::format(
      "{}: {} noticed, {} surviving, {} to try, {} s; {}", counted(subjects_.size(), "mutant"),
      counts[MutantStatus::killed] + counts[MutantStatus::race], counts[MutantStatus::survived],
      counts[MutantStatus::untried], (steady_clock::now() - start_) / std::chrono::seconds(1),
      latest_));
}

}  // namespace stressmin
