#include "harness/worker/worker.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <optional>

#include "analysis/pipeline.hpp"
#include "binary/watching.hpp"
#include "harness/api/registry.hpp"
#include "harness/protocol/channel_writer.hpp"
#include "harness/worker/children.hpp"
#include "harness/worker/run_program.hpp"
#include "harness/worker/snapshot.hpp"
#include "kernel/processes/turns.hpp"
#include "monitor/context/cpu.hpp"
#include "monitor/engine.hpp"

namespace stressmin {
namespace {

/// After a crash, the runtime's own memory may have been overwritten too.
bool ended_cleanly(const Outcome& outcome) {
  return outcome.ending == Ending::passed || outcome.ending == Ending::cut ||
         (outcome.ending == Ending::failed && outcome.run.failure->kind != FailureKind::crash &&
          outcome.run.failure->kind != FailureKind::memory &&
          outcome.run.failure->kind != FailureKind::timeout);
}

void send_run_facts(FeedbackSink& sink, const Plan& plan, const Outcome& outcome) {
  if (outcome.ending == Ending::cut || outcome.steps > kShortRun) {
    sink.write(feedback::LongRun{outcome.steps, outcome.ending == Ending::cut});
  }
  if (outcome.was_hurried) sink.write(feedback::Hurried());
  if (plan.schedule.as<strategy::Path>() == nullptr) return;
  if (engine->state().loops.fairness.has_intervened()) sink.write(feedback::LoopCutShort());
  if (engine->heap().has_had_a_choice()) sink.write(feedback::HeapReuseMatters());
  for (const Poll& poll : outcome.waits) sink.write(feedback::WaitLearned{poll});
}

Outcome run_serially(SharedChannel& channel, const Request& request, const Plan& plan) {
  ChannelFeedbackSink sink(channel);
  begin_processes(channel, request);
  return end_processes(channel,
                       run_program({&request, &channel.serial_history, nullptr}, plan, sink, {}));
}

/// Puts the memory back for another run, for as long as that can be done.
class SnapshotRestorer {
 public:
  SnapshotRestorer(SharedChannel& channel, bool is_wanted) : channel_(channel) {
    if (is_wanted && !channel.status.has(Notice::lasting_state))
      snapshot_.emplace(engine->modules());
  }

  void note(const Outcome& outcome) {
    if (!ended_cleanly(outcome) && outcome.ending != Ending::diverged) snapshot_.reset();
  }

  bool renew() {
    if (!snapshot_ || channel_.status.has(Notice::lasting_state)) return false;
    if (!snapshot_->restore()) channel_.status.raise(Notice::lasting_state);
    return !channel_.status.has(Notice::lasting_state);
  }

 private:
  SharedChannel& channel_;
  std::optional<Snapshot> snapshot_;
};

[[noreturn]] void leave_check_to_server(SharedChannel& channel, const Outcome& outcome) {
  write_outcome(channel, outcome);
  channel.awaits_check = true;
  ::_exit(0);
}

}  // namespace

void work(SharedChannel& channel, Request& request, bool joins_a_run) {
  Batch& batch = request.batch;
  const bool is_batch = request.task == Request::Task::batch;
  ChannelWriter writer(channel);
  if (!is_batch) writer.prepare();
  Observer* observer = is_batch ? nullptr : &writer;
  ChannelFeedbackSink sink(channel);
  AnalysisPipeline pipeline(sink, observer);
  SnapshotRestorer restorer(
      channel, request.reuses_process && channel.next_run + 1 < batch.first + batch.count);
  SerialOracle oracle;
  const std::size_t known_stacks = engine->resolver().call_stacks().learned_nodes().size();
  bool is_intact = true;
  do {
    if (is_batch) batch.select(channel.next_run);

    channel.in_run = true;
    if (!joins_a_run) begin_processes(channel, request);
    const Listeners listeners{observer, pipeline.begin_run(batch.plan),
                              batch.goal == Batch::Goal::problem, &writer};
    Outcome outcome = run_program({&request, &channel.history, &sink}, batch.plan, sink, listeners);
    is_intact = ended_cleanly(outcome);
    if (kernel::own_number() == request.process) {
      if (is_intact) pipeline.end_run();
      if (is_batch) send_run_facts(sink, batch.plan, outcome);
    }
    outcome = end_processes(channel, std::move(outcome));
    restorer.note(outcome);
    if (channel.runs_done == 0 && has_opened_unwatched_library())
      channel.status.raise(Notice::other_library);
    // What the test has printed is flushed without the lock of stdout, which may belong to a thread
    // that will never run again.
    if (!is_batch) ::fflush_unlocked(stdout);
    if (outcome.ending == Ending::passed && !selected_test_ran()) {
      outcome = {.ending = Ending::unsupported,
                 .problem = "the program ended without reaching the test " + request.test};
    }
    if (SerialOracle::is_due(channel.history, batch.plan, outcome)) {
      outcome = check_run(channel, request, oracle, outcome, [&](const Plan& plan) {
        if (!restorer.renew()) leave_check_to_server(channel, outcome);
        const Outcome serial = run_serially(channel, request, plan);
        if (serial.ending == Ending::stopped) {
          account_for_run(channel, request, serial);
          ::_exit(0);
        }
        restorer.note(serial);
        return history_end_of(serial, channel.serial_history);
      });
    }
    account_for_run(channel, request, outcome);
  } while (has_runs_left(channel, request) && restorer.renew());
  // Unwinding is costly, so the server passes the stacks that were learned here to later workers.
  const std::span<const char> stacks = engine->resolver().call_stacks().learned_nodes();
  if (is_batch && is_intact && stacks.size() > known_stacks && !engine->modules().changed())
    channel.notes.append(stacks);
  cpu::system_call(SYS_exit_group);
  __builtin_unreachable();
}

void work_for_check(SharedChannel& channel, const Request& request, const Plan& plan) {
  channel.serial_history_end =
      history_end_of(run_serially(channel, request, plan), channel.serial_history);
  ::_exit(0);
}

Outcome check_run(SharedChannel& channel, const Request& request, SerialOracle& oracle,
                  Outcome outcome, const std::function<HistoryEnd(const Plan&)>& run_serially) {
  ChannelFeedbackSink sink(channel);
  const SerialOracle::Subject subject{request.test, request.batch.plan, channel.history,
                                      request.task == Request::Task::batch ? &sink : nullptr};
  const Totals totals = channel.status.totals;
  return oracle.check(subject, std::move(outcome), [&](const Plan& plan) {
    const HistoryEnd history_end = run_serially(plan);
    channel.status.totals = totals;  // The driver wants those of the run that is being checked.
    ++channel.runs_aside;
    const std::span<const HistoryCall> calls = channel.serial_history.calls();
    return Execution{{calls.begin(), calls.end()}, history_end};
  });
}

void account_for_run(SharedChannel& channel, const Request& request, const Outcome& outcome) {
  channel.was_stopped = outcome.ending == Ending::stopped;
  if (request.task != Request::Task::batch || channel.was_stopped ||
      reaches(request.batch.goal, outcome))
    write_outcome(channel, outcome);
  channel.in_run = false;
  if (channel.was_stopped) return;
  ++channel.runs_done;
  channel.reached = reaches(request.batch.goal, outcome);
  if (!channel.reached) {
    if (request.batch.goal == Batch::Goal::problem && outcome.ending == Ending::failed) {
      ChannelFeedbackSink(channel).write(
          feedback::Failed{outcome.signature, channel.history.size > 0});
    }
    if (request.batch.plan.coverage_options.repeats_itself)
      ChannelFeedbackSink(channel).write(feedback::Length{outcome.steps});
    channel.steps_done += outcome.steps;
    ++channel.next_run;
  }
  // One run that has to be waited out is enough.
  if (outcome.ending == Ending::watchdog) channel.stop = true;
}

bool has_runs_left(const SharedChannel& channel, const Request& request) {
  return !channel.reached && !channel.stop && !channel.was_stopped &&
         channel.next_run < request.batch.first + request.batch.count;
}

}  // namespace stressmin
