#include "harness/worker/worker.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cstdio>
#include <optional>

#include "analysis/analyst.hpp"
#include "explore/schedulers/schedulers.hpp"
#include "harness/recorder.hpp"
#include "harness/worker/generated.hpp"
#include "harness/worker/registry.hpp"
#include "harness/worker/snapshot.hpp"
#include "harness/worker/trial.hpp"
#include "interpose/binary/watching.hpp"
#include "interpose/primitives.hpp"
#include "monitor/cpu.hpp"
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
    logbook.write(
        {.kind = outcome.ending == Ending::cut ? Sighting::Kind::cut : Sighting::Kind::long_run,
         .key = outcome.steps});
  }
  if (outcome.was_hurried) logbook.write({Sighting::Kind::hurried});
  if (plan.schedule.strategy != Strategy::path) return;
  if (engine->has_overruled_scheduler()) logbook.write({Sighting::Kind::spin});
  if (engine->heap().has_had_a_choice()) logbook.write({Sighting::Kind::reuse});
  for (const Poll& poll : outcome.waits)
    logbook.write({.kind = Sighting::Kind::wait, .key = std::bit_cast<std::uint64_t>(poll)});
}

void prepare_run(const Request& request) {
  select_test(request);
  reset_descriptors();
  reset_stream_locks();
}

Outcome run_serially(Ledger& ledger, const Request& request, const Plan& plan,
                     void* (*start_program)(void*)) {
  LedgerLogbook logbook(ledger);
  prepare_run(request);
  prepare_generated_test(ledger.serial_transcript, nullptr);
  return engine->run(plan, *make_scheduler(plan, logbook), {}, start_program);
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

void work(Ledger& ledger, Request& request, void* (*start_program)(void*)) {
  Series& series = request.series;
  const bool is_series = request.task == Request::Task::series;
  Recorder recorder(ledger);
  if (!is_series) recorder.prepare();
  Observer* observer = is_series ? nullptr : &recorder;
  LedgerLogbook logbook(ledger);
  Analyst analyst(logbook, observer);
  Renewer renewer(ledger,
                  request.reuses_process && ledger.next_run + 1 < series.first + series.count);
  Trial trial(ledger);
  const std::size_t known_stacks = engine->spotter().places().lessons().size();
  bool is_intact = true;
  do {
    if (is_series) series.select(ledger.next_run);
    prepare_run(request);
    prepare_generated_test(ledger.transcript, &logbook);
    ledger.in_run = true;
    const Audience audience{observer, analyst.begin_run(series.plan),
                            series.goal == Series::Goal::problem, &recorder};
    Outcome outcome =
        engine->run(series.plan, *make_scheduler(series.plan, logbook), audience, start_program);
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
    if (Trial::is_due(ledger, series.plan, outcome)) {
      outcome = trial.hold(request, outcome, [&](const Plan& plan) {
        if (!renewer.renew()) leave_trial_to_server(ledger, outcome);
        const Outcome serial = run_serially(ledger, request, plan, start_program);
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

void work_for_trial(Ledger& ledger, const Request& request, const Plan& plan,
                    void* (*start_program)(void*)) {
  ledger.serial_fate =
      fate_of(run_serially(ledger, request, plan, start_program), ledger.serial_transcript);
  ::_exit(0);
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
      LedgerLogbook(ledger).write({.kind = Sighting::Kind::failure,
                                   .a = ledger.transcript.size > 0 ? 1U : 0U,
                                   .key = outcome.signature});
    }
    if (request.series.plan.gauges.repeats_itself)
      LedgerLogbook(ledger).write({.kind = Sighting::Kind::steps, .key = outcome.steps});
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
