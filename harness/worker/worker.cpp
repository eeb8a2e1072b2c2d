#include "harness/worker/worker.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <optional>

#include "analysis/pipeline.hpp"
#include "binary/watching.hpp"
#include "harness/api/registry.hpp"
#include "harness/protocol/channel_writer.hpp"
#include "harness/worker/run_program.hpp"
#include "harness/worker/snapshot.hpp"
#include "monitor/context/cpu.hpp"
#include "monitor/engine.hpp"

namespace stressmin {
namespace {

bool reaches(Series::Goal goal, const Outcome& outcome) {
  const bool passed = outcome.ending == Ending::passed || outcome.ending == Ending::cut;
  switch (goal) {
    case Series::Goal::pass: return outcome.ending == Ending::passed;
    case Series::Goal::pass_so_far: return passed;
    case Series::Goal::failure: return outcome.ending == Ending::failed;
    case Series::Goal::trouble: return !passed;
    case Series::Goal::serial_trouble: return !passed && !outcome.calls_overlapped;
    case Series::Goal::problem: return !passed && outcome.ending != Ending::failed;
  }
  return false;
}

/// After a crash, the runtime's own memory may have been overwritten too.
bool ended_cleanly(const Outcome& outcome) {
  return outcome.ending == Ending::passed || outcome.ending == Ending::cut ||
         (outcome.ending == Ending::failed && outcome.run.failure->kind != FailureKind::crash &&
          outcome.run.failure->kind != FailureKind::memory &&
          outcome.run.failure->kind != FailureKind::timeout);
}

void tell_of_run(Logbook& logbook, const Plan& plan, const Outcome& outcome) {
  if (outcome.ending == Ending::cut || outcome.steps > kShortRun) {
    logbook.write(feedback::LongRun{outcome.steps, outcome.ending == Ending::cut});
  }
  if (outcome.was_hurried) logbook.write(feedback::Hurried());
  if (plan.schedule.as<strategy::Path>() == nullptr) return;
  if (engine->state().loops.fairness.has_intervened()) logbook.write(feedback::LoopCutShort());
  if (engine->heap().has_had_a_choice()) logbook.write(feedback::HeapReuseMatters());
  for (const Poll& poll : outcome.waits) logbook.write(feedback::WaitLearned{poll});
}

Outcome run_serially(Ledger& ledger, const Request& request, const Plan& plan) {
  LedgerLogbook logbook(ledger);
  return run_program({&request, &ledger.serial_transcript, nullptr}, plan, logbook, {});
}

/// Puts the memory back for another run, for as long as that can be done.
class Renewer {
 public:
  Renewer(Ledger& ledger, bool is_wanted) : ledger_(ledger) {
    if (is_wanted && !ledger.vitals.has(Notice::lasting_state))
      snapshot_.emplace(engine->modules());
  }

  void note(const Outcome& outcome) {
    if (!ended_cleanly(outcome) && outcome.ending != Ending::diverged) snapshot_.reset();
  }

  bool renew() {
    if (!snapshot_ || ledger_.vitals.has(Notice::lasting_state)) return false;
    if (!snapshot_->restore()) ledger_.vitals.raise(Notice::lasting_state);
    return !ledger_.vitals.has(Notice::lasting_state);
  }

 private:
  Ledger& ledger_;
  std::optional<Snapshot> snapshot_;
};

[[noreturn]] void leave_trial_to_server(Ledger& ledger, const Outcome& outcome) {
  write_outcome(ledger, outcome);
  ledger.awaits_trial = true;
  ::_exit(0);
}

}  // namespace

void work(Ledger& ledger, Request& request) {
  Series& series = request.series;
  const bool is_series = request.task == Request::Task::series;
  Recorder recorder(ledger);
  if (!is_series) recorder.prepare();
  Observer* observer = is_series ? nullptr : &recorder;
  LedgerLogbook logbook(ledger);
  Analyst analyst(logbook, observer);
  Renewer renewer(ledger,
                  request.reuses_process && ledger.next_run + 1 < series.first + series.count);
  Trial trial;
  const std::size_t known_stacks = engine->spotter().places().lessons().size();
  bool is_intact = true;
  do {
    if (is_series) series.select(ledger.next_run);

    ledger.in_run = true;
    const Audience audience{observer, analyst.begin_run(series.plan),
                            series.goal == Series::Goal::problem, &recorder};
    Outcome outcome =
        run_program({&request, &ledger.transcript, &logbook}, series.plan, logbook, audience);
    is_intact = ended_cleanly(outcome);
    if (is_intact) analyst.end_run();
    if (is_series) tell_of_run(logbook, series.plan, outcome);
    renewer.note(outcome);
    if (ledger.runs_done == 0 && has_opened_unwatched_library())
      ledger.vitals.raise(Notice::other_library);
    // The last words of a test that failed. The lock may belong to a thread that will never run
    // again.
    if (!is_series) ::fflush_unlocked(stdout);
    if (outcome.ending == Ending::passed && !selected_test_ran()) {
      outcome = {.ending = Ending::unsupported,
                 .problem = "the program ended without reaching the test " + request.test};
    }
    if (Trial::is_due(ledger.transcript, series.plan, outcome)) {
      outcome = check_run(ledger, request, trial, outcome, [&](const Plan& plan) {
        if (!renewer.renew()) leave_trial_to_server(ledger, outcome);
        const Outcome serial = run_serially(ledger, request, plan);
        if (serial.ending == Ending::stopped) {
          account_for_run(ledger, request, serial);
          ::_exit(0);
        }
        renewer.note(serial);
        return fate_of(serial, ledger.serial_transcript);
      });
    }
    account_for_run(ledger, request, outcome);
  } while (has_runs_left(ledger, request) && renewer.renew());
  // Unwinding is dear, so the server hands what it has shown on to later workers.
  const std::span<const char> stacks = engine->spotter().places().lessons();
  if (is_series && is_intact && stacks.size() > known_stacks && !engine->modules().changed())
    ledger.notes.append(stacks);
  cpu::system_call(SYS_exit_group);
  __builtin_unreachable();
}

void work_for_trial(Ledger& ledger, const Request& request, const Plan& plan) {
  ledger.serial_fate = fate_of(run_serially(ledger, request, plan), ledger.serial_transcript);
  ::_exit(0);
}

Outcome check_run(Ledger& ledger, const Request& request, Trial& trial, Outcome outcome,
                  const std::function<Fate(const Plan&)>& run_serially) {
  LedgerLogbook logbook(ledger);
  const Trial::Subject subject{request.test, request.series.plan, ledger.transcript,
                               request.task == Request::Task::series ? &logbook : nullptr};
  const Totals totals = ledger.vitals.totals;
  return trial.check(subject, std::move(outcome), [&](const Plan& plan) {
    const Fate fate = run_serially(plan);
    ledger.vitals.totals = totals;  // The driver wants those of the run that is being checked.
    ++ledger.runs_aside;
    const std::span<const HistoryCall> calls = ledger.serial_transcript.calls();
    return Performance{{calls.begin(), calls.end()}, fate};
  });
}

void account_for_run(Ledger& ledger, const Request& request, const Outcome& outcome) {
  ledger.was_stopped = outcome.ending == Ending::stopped;
  if (request.task != Request::Task::series || ledger.was_stopped) write_outcome(ledger, outcome);
  ledger.in_run = false;
  if (ledger.was_stopped) return;
  ++ledger.runs_done;
  ledger.reached = reaches(request.series.goal, outcome);
  if (!ledger.reached) {
    if (request.series.goal == Series::Goal::problem && outcome.ending == Ending::failed) {
      LedgerLogbook(ledger).write(feedback::Failed{outcome.signature, ledger.transcript.size > 0});
    }
    if (request.series.plan.gauges.repeats_itself)
      LedgerLogbook(ledger).write(feedback::Length{outcome.steps});
    ledger.steps_done += outcome.steps;
    ++ledger.next_run;
  }
  // One run that has to be waited out is enough.
  if (outcome.ending == Ending::watchdog) ledger.stop = true;
}

bool has_runs_left(const Ledger& ledger, const Request& request) {
  return !ledger.reached && !ledger.stop && !ledger.was_stopped &&
         ledger.next_run < request.series.first + request.series.count;
}

}  // namespace stressmin
