#include "harness/worker/worker.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <optional>

#include "harness/api/registry.hpp"
#include "harness/protocol/channel_writer.hpp"
#include "harness/worker/children.hpp"
#include "harness/worker/forking_brancher.hpp"
#include "harness/worker/parking.hpp"
#include "harness/worker/rewinder.hpp"
#include "monitor/binary/watching.hpp"
#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/engine.hpp"
#include "monitor/kernel/processes/turns.hpp"
#include "replay/testbed/run_costs.hpp"
#include "search/analysis/pipeline.hpp"

namespace stressmin {
namespace {

/// After so many workers in a row that made only one run, the next takes no snapshot.
constexpr std::uint32_t kMostWastedSnapshots = 2;

constexpr std::uint64_t kProportionOfALongTail = 8;

constexpr std::uint64_t kWorkOfARewind = 500;
constexpr std::uint64_t kWorkOfFreshFiles = 100'000;

void send_run_facts(FeedbackSink& sink, const Plan& plan, const Outcome& outcome) {
  if (outcome.ending == Ending::passed &&
      outcome.steps_of_tail / kSilentStepsPerEvent >
          kProportionOfALongTail * (outcome.steps + RunCosts::overhead_of_a_start(true)))
    sink.write(feedback::LongTail{outcome.steps_of_tail, outcome.threads});
  if (outcome.ending == Ending::cut || outcome.steps > kShortRun) {
    sink.write(feedback::LongRun{outcome.steps, outcome.ending == Ending::cut});
  }
  if (const LastingChange change = engine->status().lasting_change; change != LastingChange::none)
    sink.write(feedback::Lasting{change});
  if (outcome.was_hurried) sink.write(feedback::Hurried());
  if (outcome.weakness > plan.schedule.hints.weakness && plan.limits.memory != MemoryModel::sc)
    sink.write(feedback::Weak{outcome.weakness});
  if (!plan.schedule.is_exhaustive()) return;
  if (plan.schedule.as<strategy::Path>() != nullptr) {
    if (outcome.was_overruled) sink.write(feedback::LoopCutShort());
    if (engine->heap().has_had_a_choice()) sink.write(feedback::HeapReuseMatters());
  }
  if (const GapSet gaps = engine->gaps(); gaps != 0) sink.write(feedback::Gaps{gaps});
  for (const Poll& poll : outcome.waits) sink.write(feedback::WaitLearned{poll});
}

Outcome run_serially(SharedChannel& channel, const Request& request, const Plan& plan,
                     Rewinder& rewinder) {
  ChannelFeedbackSink sink(channel);
  begin_processes(channel, request);
  Outcome outcome =
      rewinder.run({&request, &channel.serial_history, nullptr}, plan, sink, {}, true);
  end_processes(channel, outcome);
  return outcome;
}

[[noreturn]] void leave_check_to_server(SharedChannel& channel, const Outcome& outcome) {
  write_outcome(channel, outcome);
  channel.awaits_check = true;
  ::_exit(0);
}

/// Makes the runs of one request.
class Job {
 public:
  Job(SharedChannel& channel, Request& request, ChannelWriter& writer, Rewinder& rewinder)
      : channel_(channel),
        request_(request),
        writer_(writer),
        rewinder_(rewinder),
        brancher_(channel, request.batch),
        sink_(channel),
        pipeline_(sink_, event_sink()) {}

  /// Returns whether the process can take another request.
  bool run_all(bool joins_a_run) {
    const std::size_t known_stacks = engine->resolver().call_stacks().learned_nodes().size();
    bool is_fit = true;
    do {
      if (is_batch()) request_.batch.select(channel_.next_run);
      is_fit = Rewinder::suits(request_.batch.plan);
      if (is_fit) run_one(joins_a_run);
      is_fit = is_fit && rewinder_.rewind();
    } while (is_fit && has_runs_left(channel_, request_));
    // Unwinding is costly, so the server passes the stacks that were learned here to later workers.
    const std::span<const char> stacks = engine->resolver().call_stacks().learned_nodes();
    if (is_batch() && is_intact_ && stacks.size() > known_stacks && !engine->modules().changed())
      channel_.notes.append(stacks);
    return is_fit;
  }

 private:
  [[nodiscard]] bool is_batch() const { return request_.task == Request::Task::batch; }
  [[nodiscard]] EventSink* event_sink() const { return is_batch() ? nullptr : &writer_; }

  void run_one(bool joins_a_run) {
    const Plan& plan = request_.batch.plan;
    channel_.in_run = true;
    if (!joins_a_run) begin_processes(channel_, request_);
    const Listeners listeners{event_sink(), pipeline_.begin_run(plan),
                              request_.batch.goal == Batch::Goal::problem, &writer_,
                              is_batch() && !joins_a_run ? &brancher_ : nullptr};
    Outcome& outcome =
        rewinder_.run({&request_, &channel_.history, &sink_}, plan, sink_, listeners);
    brancher_.discount(outcome);
    add_work_of_clean_up(outcome);
    if (brancher_.is_branch()) end_branch(outcome);
    is_intact_ = has_ended_cleanly(outcome);
    if (kernel::own_number() == request_.process) {
      if (is_intact_) pipeline_.end_run();
      if (is_batch()) send_run_facts(sink_, plan, outcome);
      if (is_batch() && rewinder_.cost_after_date() != 0)
        sink_.write(feedback::SetUpAfterDate{rewinder_.cost_after_date()});
    }
    end_processes(channel_, outcome);
    if (rewinder_.was_undoable()) slot_for(channel_, request_).wasted_snapshots = 0;
    if (channel_.status.lasting_change != LastingChange::none && has_opened_unwatched_library())
      channel_.status.raise(Notice::other_library);
    // What the test has printed is flushed without the lock of stdout, which may belong to a thread
    // that will never run again.
    if (!is_batch()) ::fflush_unlocked(stdout);
    if (outcome.ending == Ending::passed && !selected_test_ran()) {
      outcome = {.ending = Ending::unsupported,
                 .problem = "the program ended without reaching the test " + request_.test};
    }
    if (SerialOracle::is_due(channel_.history, plan, outcome)) outcome = check(outcome);
    account_for_run(channel_, request_, outcome);
  }

  [[noreturn]] void end_branch(const Outcome& outcome) {
    const bool is_miss = (outcome.ending == Ending::passed || outcome.ending == Ending::cut) &&
                         rewinder_.was_undoable() &&
                         !SerialOracle::is_due(channel_.history, request_.batch.plan, outcome);
    if (is_miss) account_for_run(channel_, request_, outcome);
    ForkingBrancher::end_branch(is_miss);
  }

  void add_work_of_clean_up(Outcome& outcome) const {
    const bool needs_process =
        !rewinder_.was_undoable() || (is_batch() && !request_.reuses_process);
    const std::uint64_t work =
        (needs_process ? kWorkOfAProcess + engine->set_up().last_offer().cost : 0) +
        (channel_.processes.sandbox.may_have_changed ? kWorkOfFreshFiles : 0);
    outcome.work_outside += work;
    outcome.work += work + kWorkOfARewind;
  }

  /// The serial runs overwrite the outcome of the engine, so this takes a copy.
  Outcome check(Outcome outcome) {
    return check_run(channel_, request_, oracle_, outcome, [&](const Plan& plan) {
      if (!Rewinder::suits(plan) || !rewinder_.rewind()) leave_check_to_server(channel_, outcome);
      const Outcome serial = run_serially(channel_, request_, plan, rewinder_);
      if (serial.ending == Ending::stopped) {
        account_for_run(channel_, request_, serial);
        ::_exit(0);
      }
      return history_end_of(serial, channel_.serial_history);
    });
  }

  SharedChannel& channel_;
  Request& request_;
  ChannelWriter& writer_;
  Rewinder& rewinder_;
  ForkingBrancher brancher_;
  ChannelFeedbackSink sink_;
  AnalysisPipeline pipeline_;
  SerialOracle oracle_;
  bool is_intact_ = true;
};

}  // namespace

void work(SharedChannel& channel, Request& request, bool joins_a_run) {
  WorkerSlot& slot = slot_for(channel, request);
  if (request.arguments && !joins_a_run) replace_arguments(*request.arguments);
  ChannelWriter writer(channel);
  if (request.task != Request::Task::batch) writer.prepare();
  Rewinder rewinder(channel.status, writer,
                    request.reuses_process && !joins_a_run && !channel.status.cannot_rewind &&
                        slot.wasted_snapshots++ < kMostWastedSnapshots);
  while (Job(channel, request, writer, rewinder).run_all(joins_a_run)) {
    park(slot);
    request = read_request(channel);
    release_request(channel, request);
  }
  cpu::system_call(SYS_exit_group);
  __builtin_unreachable();
}

void work_for_check(SharedChannel& channel, const Request& request, const Plan& plan) {
  ChannelWriter writer(channel);
  Rewinder rewinder(channel.status, writer, false);
  channel.serial_history_end =
      history_end_of(run_serially(channel, request, plan, rewinder), channel.serial_history);
  ::_exit(0);
}

void release_request(const SharedChannel& channel, const Request& request) {
  if (request.process == 0 && !channel.status.has(Notice::exec))
    channel.message.release(channel.message.size);
}

Outcome check_run(SharedChannel& channel, const Request& request, SerialOracle& oracle,
                  Outcome outcome, const std::function<HistoryEnd(const Plan&)>& run_serially) {
  ChannelFeedbackSink sink(channel);
  const SerialOracle::Subject subject{request.test, request.batch.plan, channel.history,
                                      request.task == Request::Task::batch ? &sink : nullptr};
  const Totals totals = channel.status.totals;
  const Stall stall = channel.status.stall;
  return oracle.check(subject, std::move(outcome), [&](const Plan& plan) {
    const HistoryEnd history_end = run_serially(plan);
    channel.status.totals = totals;  // The driver wants those of the run that is being checked.
    channel.status.stall = stall;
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
  channel.work_done += outcome.work;
  channel.reached = reaches(request.batch.goal, outcome);
  if (!channel.reached) {
    if (request.batch.goal == Batch::Goal::problem && outcome.ending == Ending::failed) {
      ChannelFeedbackSink(channel).write(
          feedback::Failed{outcome.signature, channel.history.size > 0});
    }
    if (request.batch.plan.coverage_options.repeats_itself)
      ChannelFeedbackSink(channel).write(feedback::Length{outcome.steps});
    channel.steps_done += outcome.steps;
    if (outcome.ending == Ending::passed)
      channel.longest = std::max(channel.longest, outcome.length);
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
