#include "harness/driver/process_executor.hpp"

#include <sys/prctl.h>

#include <algorithm>

#include "harness/recorder.hpp"
#include "symbols/annotation.hpp"
#include "trace/error.hpp"

namespace stressmin {
namespace {

/// Fewer runs than this are not worth a process of their own, unless each needs one anyway.
constexpr std::uint64_t kSmallestShare = 8;

volatile std::sig_atomic_t interrupt_requested = 0;

void add_share(SeriesResult& result, const Ledger& ledger, std::uint64_t first) {
  if (ledger.sightings.overflowed) {
    throw Error(
        "the test's runs have more choices than the search can keep track of; make the test "
        "shorter, or use another --strategy");
  }
  if (ledger.reached) result.reached = ledger.next_run;
  result.runs += ledger.next_run - first;
  result.steps += ledger.steps_done;
  for (const Sighting& sighting : ledger.sightings.items()) {
    if (sighting.run >= first && sighting.run < ledger.next_run)
      result.sightings.push_back(sighting);
  }
}

}  // namespace

ProcessExecutor::ProcessExecutor(Program program, std::uint32_t jobs)
    : program_(std::move(program)), jobs_(jobs) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);  // so that a killed server's worker can be waited for
  server(0);
}

void ProcessExecutor::stop_gently_on_interrupt() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { interrupt_requested = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

std::vector<std::string> ProcessExecutor::list_tests() {
  if (!server(0).ledger().has_tests) return {""};
  server(0).submit({.task = Request::Task::list_tests,
                    .series = {.plan = {.schedule = {.strategy = Strategy::serial}}}});
  while (any_busy()) ServerProcess::attend(servers_);
  Outcome outcome = collect(server(0));
  if (outcome.ending == Ending::failed) {
    throw Error(program_.path + " fails in its static constructors, before any STRESS_TEST: " +
                outcome.run.failure->message + " at " + outcome.run.failure->location);
  }
  if (outcome.ending != Ending::passed) throw Error(outcome.problem);
  if (outcome.run.labels.empty()) {
    throw Error(program_.path + " has neither a main nor a STRESS_TEST; give it one");
  }
  return std::move(outcome.run.labels);
}

std::vector<std::string> ProcessExecutor::warnings() const {
  std::vector<std::string> lines;
  const auto add = [&](Notice notice, const char* line) {
    if (any_noticed(notice)) lines.emplace_back(line);
  };
  add(Notice::child_process,
      "the test starts another process (fork, system or the like), which is not controlled");
  add(Notice::escape,
      "the test leaves stressmin's control, by exec or a raw exit; if it starts the real program, "
      "name that one instead");
  add(Notice::alarm, "the test calls alarm; signals are not controlled, and that one never comes");
  add(Notice::outside_io,
      "the test waits for a descriptor that it did not make with pipe, socketpair or eventfd; what "
      "comes from outside is not controlled");
  add(Notice::foreign_allocator,
      "the program has a malloc of its own, so heap addresses are not controlled and use after "
      "free "
      "is not seen");
  const Survey& survey = servers_.front()->survey();
  if (!survey.awaited.empty() && !any_noticed(Notice::awaited_library))
    lines.push_back("--watch-library: the program never opened " + survey.awaited.front());
  for (const Survey::Rewritten& module : survey.watched) {
    if (module.instructions == 0 && module.unlisted_bytes > 0)
      lines.push_back(module.name +
                      " was built without unwind tables, so none of its code is watched");
  }
  if (servers_.front()->ledger().has_tests) {
    add(Notice::lasting_state,
        "a run leaves state that cannot be put back (descriptors, processes, a directory, loaded "
        "libraries or "
        "over 32 MiB of globals), so each run has a process of its own, which is slower");
  }
  return lines;
}

Survey ProcessExecutor::survey() const {
  Survey survey = servers_.front()->survey();
  if (any_noticed(Notice::other_library))
    survey.unwatched.emplace_back("libraries opened with dlopen");
  survey.is_preloaded = program_.needs_preload;
  return survey;
}

bool ProcessExecutor::take_saw_threads() {
  bool saw = false;
  for (const auto& each : servers_) saw |= std::exchange(each->ledger().vitals.most_threads, 0) > 1;
  return saw;
}

std::vector<Outcome> ProcessExecutor::run_all(std::span<const Plan> plans) {
  std::vector<Outcome> outcomes;
  while (!plans.empty()) {
    const std::size_t count = std::min<std::size_t>(plans.size(), jobs_);
    for (std::size_t i = 0; i < count; ++i) {
      server(i).submit({.test = program_.test, .series = {.plan = plans[i]}});
    }
    while (any_busy()) ServerProcess::attend(servers_);
    for (std::size_t i = 0; i < count; ++i) outcomes.push_back(collect(server(i)));
    runs_ += count;
    plans = plans.subspan(count);
  }
  return outcomes;
}

SeriesResult ProcessExecutor::run_series(const Series& series, Deadline deadline) {
  const std::uint64_t shares =
      std::clamp<std::uint64_t>(series.count / (reuses_processes() ? kSmallestShare : 1), 1, jobs_);
  const auto start_of = [&](std::uint64_t share) {
    return series.first + series.count * share / shares;
  };
  for (std::uint64_t share = 0; share < shares; ++share) {
    server(share).submit({Request::Task::series, program_.test, reuses_processes(),
                          series.part(start_of(share), start_of(share + 1))});
  }
  const auto out_of_time = [&] {
    return interrupted() || std::chrono::steady_clock::now() >= deadline;
  };
  while (any_busy()) {
    ServerProcess::attend(servers_);
    // Runs above one that has reached the goal cannot win.
    bool pointless = out_of_time();
    for (const auto& each : servers_) {
      if (pointless) each->ledger().stop = true;
      pointless |= !each->is_busy() && each->ledger().reached;
    }
  }
  SeriesResult result{.complete = !out_of_time()};
  for (std::uint64_t share = 0; share < shares; ++share) {
    const Ledger& ledger = server(share).ledger();
    runs_ += ledger.runs_done + ledger.runs_aside;
    if (!result.reached) add_share(result, ledger, start_of(share));
  }
  return result;
}

void ProcessExecutor::annotate(Run& run) { stressmin::annotate(run, symbolizer_); }

bool ProcessExecutor::reuses_processes() const {
  return servers_.front()->ledger().has_tests && !isolated_ && !any_noticed(Notice::lasting_state);
}

bool ProcessExecutor::isolate_runs() {
  const bool changes = reuses_processes() || jobs_ > 1;
  isolated_ = true;
  jobs_ = 1;
  return changes;
}

bool ProcessExecutor::interrupted() const { return interrupt_requested != 0; }

ServerProcess& ProcessExecutor::server(std::size_t index) {
  while (servers_.size() <= index)
    servers_.push_back(std::make_unique<ServerProcess>(program_, jobs_));
  return *servers_[index];
}

bool ProcessExecutor::any_busy() const {
  return std::ranges::any_of(servers_, [](const auto& each) { return each->is_busy(); });
}

bool ProcessExecutor::any_noticed(Notice notice) const {
  return std::ranges::any_of(servers_,
                             [&](const auto& each) { return each->ledger().vitals.has(notice); });
}

Outcome ProcessExecutor::collect(ServerProcess& from) {
  if (from.ledger().runs_done != 1)
    throw Error("a worker process died before its run began; run the command again");
  if (from.ledger().notes.overflowed || from.ledger().events.overflowed) {
    return {.ending = Ending::limit,
            .problem =
                "a run has too many events, calls and allocations to record; make it shorter, or "
                "raise `ulimit -v` and -f if they are set"};
  }
  runs_ += from.ledger().runs_aside;
  Outcome outcome = read_outcome(from.ledger());
  Run& run = outcome.run;
  read_recording(from.ledger(), run);
  run.output = from.take_output();
  if (!is_consistent(run)) {
    if (!outcome.problem.empty()) return {outcome.ending, outcome.problem};  // killed in mid-event
    return {.ending = Ending::unsupported,
            .problem =
                "the test overwrote stressmin's own memory; look for a wild write with "
                "AddressSanitizer"};
  }
  locate_failure(run, symbolizer_);
  if (outcome.ending != Ending::failed && run.failure) {
    if (!run.failure->location.empty()) outcome.problem.insert(0, run.failure->location + ": ");
    run.failure.reset();
  }
  return outcome;
}

}  // namespace stressmin
