#include "harness/worker/worker.hpp"

#include <unistd.h>

#include <cstdio>
#include <optional>

#include "analysis/analyst.hpp"
#include "explore/schedulers/schedulers.hpp"
#include "harness/recorder.hpp"
#include "harness/worker/registry.hpp"
#include "harness/worker/snapshot.hpp"
#include "interpose/primitives.hpp"
#include "monitor/engine.hpp"

namespace stressmin {
namespace {

bool reaches(Series::Goal goal, const Outcome& outcome) {
  const bool passed = outcome.ending == Ending::passed;
  switch (goal) {
    case Series::Goal::pass: return passed;
    case Series::Goal::trouble: return !passed;
    case Series::Goal::serial_trouble: return !passed && !outcome.calls_overlapped;
    case Series::Goal::problem: return !passed && outcome.ending != Ending::failed;
  }
  return false;
}

/// After a crash, the runtime's own memory may have been overwritten too.
bool ended_cleanly(const Outcome& outcome) {
  return outcome.ending == Ending::passed ||
         (outcome.ending == Ending::failed && outcome.run.failure->kind != FailureKind::crash &&
          outcome.run.failure->kind != FailureKind::memory &&
          outcome.run.failure->kind != FailureKind::timeout);
}

}  // namespace

void work(Ledger& ledger, Request& request, void* (*start_program)(void*)) {
  Series& series = request.series;
  const bool is_series = request.task == Request::Task::series;
  std::optional<Recorder> recorder;
  if (!is_series) recorder.emplace(ledger);
  Observer* observer = recorder ? &*recorder : nullptr;
  LedgerLogbook logbook(ledger);
  Analyst analyst(logbook, observer);
  std::optional<Snapshot> snapshot;
  if (request.reuses_process && !ledger.vitals.has(Notice::lasting_state) &&
      ledger.next_run + 1 < series.first + series.count) {
    snapshot.emplace(engine->modules());
  }
  for (;;) {
    if (is_series) series.select(ledger.next_run);
    select_test(request);
    reset_descriptors();
    reset_stream_locks();
    ledger.in_run = true;
    const Audience audience{observer, analyst.begin_run(series.plan),
                            series.goal == Series::Goal::problem};
    Outcome outcome =
        engine->run(series.plan, *make_scheduler(series.plan, logbook), audience, start_program);
    if (ended_cleanly(outcome)) analyst.end_run();
    if (outcome.ending == Ending::passed && !selected_test_ran()) {
      outcome = {.ending = Ending::unsupported,
                 .problem = "the program ended without reaching the test " + request.test};
    }
    account_for_run(ledger, request, outcome);
    if (!snapshot || !has_runs_left(ledger, request) || !ended_cleanly(outcome) ||
        ledger.vitals.has(Notice::lasting_state)) {
      break;
    }
    if (!snapshot->restore()) {
      ledger.vitals.raise(Notice::lasting_state);
      break;
    }
  }
  // The last words of a test that failed. The lock may belong to a thread that will never run
  // again.
  if (!is_series) ::fflush_unlocked(stdout);
  ::_exit(0);
}

void account_for_run(Ledger& ledger, const Request& request, const Outcome& outcome) {
  if (request.task != Request::Task::series) write_outcome(ledger, outcome);
  ledger.in_run = false;
  ++ledger.runs_done;
  ledger.reached = reaches(request.series.goal, outcome);
  if (!ledger.reached) {
    if (request.series.goal == Series::Goal::problem && outcome.ending == Ending::failed) {
      LedgerLogbook(ledger).write({.kind = Sighting::Kind::failure, .key = outcome.signature});
    }
    ledger.steps_done += outcome.steps;
    ++ledger.next_run;
  }
  // One run that has to be waited out is enough.
  if (outcome.ending == Ending::watchdog) ledger.stop = true;
}

bool has_runs_left(const Ledger& ledger, const Request& request) {
  return !ledger.reached && !ledger.stop &&
         ledger.next_run < request.series.first + request.series.count;
}

}  // namespace stressmin
