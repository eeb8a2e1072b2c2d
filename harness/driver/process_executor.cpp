#include "harness/driver/process_executor.hpp"

#include <algorithm>
#include <filesystem>

#include "explain/report/failure_text.hpp"
#include "explain/report/warnings.hpp"
#include "harness/protocol/channel_writer.hpp"
#include "os/error.hpp"
#include "trace/consistency.hpp"
#include "trace/symbols/annotation.hpp"

namespace stressmin {
namespace {

/// Fewer runs than this are not worth a process of their own, unless each needs one anyway.
constexpr std::uint64_t kSmallestShare = 8;

void add_share(BatchResult& result, const SharedChannel& channel, std::uint64_t first) {
  if (channel.feedback.overflowed) {
    throw Error(
        "the test's runs have more choices than the search can keep track of; make the test "
        "shorter, or use another --strategy");
  }
  if (channel.reached) {
    result.reached = channel.next_run;
    result.steps_of_reached = channel.status.totals.events;
    Outcome outcome = read_outcome(channel);
    word_diagnosis(outcome);
    if (outcome.ending == Ending::failed)
      result.failure_of_reached = std::move(outcome.run.failure);
  }
  result.runs += channel.next_run - first;
  result.steps += channel.steps_done;
  result.work += channel.work_done;
  result.longest = std::max(result.longest, channel.longest);
  for (const Feedback& item : channel.feedback.items()) {
    // The races of a run that never ends are races all the same.
    const bool is_kept = channel.was_stopped && item.as<feedback::Detected>() != nullptr;
    if (item.run >= first && (item.run < channel.next_run || is_kept))
      result.feedback.push_back(item);
  }
}

}  // namespace

ProcessExecutor::ProcessExecutor(Program program, std::uint32_t jobs)
    : program_(std::move(program)), jobs_(jobs) {
  notices_at_start_ = server(0).channel().status.notices;
}

std::vector<std::string> ProcessExecutor::list_tests() {
  if (!server(0).channel().has_tests) return {""};
  server(0).submit(
      {.task = Request::Task::list_tests, .batch = {.plan = {.schedule = {strategy::Serial()}}}});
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
  for (const std::string& name : outcome.run.labels) {
    if (std::ranges::count(outcome.run.labels, name) > 1)
      throw Error(program_.path + " has more than one STRESS_TEST(" + name +
                  "); rename one of them");
  }
  return std::move(outcome.run.labels);
}

std::vector<std::string> ProcessExecutor::warnings() const {
  const ServerProcess& first = *servers_.front();
  std::vector<std::string> lines = describe_uncontrolled(
      [&](Notice notice) {
        return any_noticed(notice) && !(program_.is_script && notice == Notice::child_process);
      },
      observed());
  for (std::size_t number = 0; number < first.channel().status.unknown_calls.size(); ++number) {
    if (std::ranges::any_of(servers_, [&](const auto& each) {
          return each->channel().status.unknown_calls[number];
        }))
      lines.push_back(warning::unknown_system_call(static_cast<long>(number)));
  }
  std::ranges::move(describe(refusals()), std::back_inserter(lines));
  return lines;
}

Refusals ProcessExecutor::refusals() const {
  Refusals all;
  for (const auto& each : servers_) {
    Refusals some = each->refusals();
    all.paths.merge(some.paths);
    all.addresses.merge(some.addresses);
    all.has_unknown_address |= some.has_unknown_address;
  }
  return all;
}

void ProcessExecutor::select_test(const std::string& name) {
  program_.test = name;
  costs_.calibrate({});
  for (const auto& each : servers_) {
    each->channel().processes.threaded.reset();
    if (runs_ > 0) each->forget_refusals();
  }
}

std::set<std::uint32_t> ProcessExecutor::threaded_children() const {
  std::set<std::uint32_t> numbers;
  for (const auto& each : servers_) {
    const kernel::ProcessTable& table = each->channel().processes;
    if (!each->channel().status.has(Notice::lasting_state) || table.threaded.none()) continue;
    for (std::uint32_t number = 0; number < table.threaded.size(); ++number) {
      if (table.threaded[number]) numbers.insert(number);
    }
  }
  return numbers;
}

std::vector<std::string> ProcessExecutor::leftovers() const {
  std::set<std::string> paths;
  for (const auto& each : servers_) {
    for (const std::string& path : each->channel().processes.left_behind.all()) {
      std::error_code ignored;
      if (std::filesystem::exists(std::filesystem::symlink_status(path, ignored)))
        paths.insert(path);
    }
  }
  return {paths.begin(), paths.end()};
}

Outcome ProcessExecutor::run_without(const std::vector<std::string>& files, const Plan& plan) {
  Program program = program_;
  program.access.real_files = false;
  try {
    const auto aside = std::make_unique<ServerProcess>(program, jobs_, files);
    aside->submit(request_for(Request::Task::record, {.plan = plan}));
    while (aside->is_busy()) ServerProcess::attend({&aside, 1});
    ++runs_;
    return collect(*aside);
  } catch (const Error& error) {
    return {.ending = Ending::unsupported, .problem = error.what()};
  }
}

bool ProcessExecutor::is_sequential(const std::vector<std::string>& arguments, const Plan& plan) {
  SharedChannel& channel = server(0).channel();
  channel.status.notices =
      notices_at_start_ | (channel.status.notices & 1U << static_cast<unsigned>(Notice::has_hooks));
  channel.status.unknown_calls.reset();
  Request request = request_for(Request::Task::batch, {.plan = plan});
  request.batch.plan.ends_at_first_spawn = true;
  request.batch.goal = Batch::Goal::pass;
  request.reuses_process = false;
  request.arguments = arguments;
  server(0).submit(request);
  while (any_busy()) attend();
  ++runs_;
  const bool has_methods = std::ranges::any_of(channel.feedback.items(), [](const Feedback& item) {
    return item.as<feedback::Method>() != nullptr;
  });
  return channel.reached && !channel.was_stopped && !has_methods && !program_.is_script &&
         !any_noticed(Notice::uncontrolled_threads);
}

Request ProcessExecutor::request_for(Request::Task task, Batch batch) const {
  return {task, program_.test, !isolated_ && (task == Request::Task::batch || shares_recordings_),
          std::move(batch), program_.process};
}

ObservedCode ProcessExecutor::observed() const {
  ObservedCode observed = handshake().observed;
  if (any_noticed(Notice::other_library))
    observed.unwatched.emplace_back("libraries opened with dlopen");
  observed.is_preloaded = program_.needs_preload;
  return observed;
}

std::vector<Arrival> ProcessExecutor::arrivals() const {
  std::vector<Arrival> all;
  for (const auto& each : servers_) {
    const Log<Arrival>& log = each->channel().arrivals;
    if (log.overflowed)
      throw Error(
          "the test synchronizes at more places than can be noted; raise `ulimit -v` and -f");
    all.insert(all.end(), log.items().begin(), log.items().end());
  }
  return all;
}

bool ProcessExecutor::take_saw_threads() {
  bool saw = false;
  for (const auto& each : servers_)
    saw |= std::exchange(each->channel().status.most_threads, 0) > 1;
  return saw;
}

std::vector<Outcome> ProcessExecutor::run_all(std::span<const Plan> plans) {
  std::vector<Outcome> outcomes;
  while (!plans.empty()) {
    const std::size_t count = std::min<std::size_t>(plans.size(), jobs_);
    for (std::size_t i = 0; i < count; ++i) {
      server(i).submit(request_for(Request::Task::record, {.plan = plans[i]}));
    }
    while (any_busy()) attend();
    for (std::size_t i = 0; i < count; ++i) outcomes.push_back(collect(server(i)));
    runs_ += count;
    plans = plans.subspan(count);
  }
  return outcomes;
}

BatchResult ProcessExecutor::run_batch(const Batch& batch) {
  const std::uint64_t shares =
      std::clamp<std::uint64_t>(batch.count / (reuses_processes() ? kSmallestShare : 1), 1, jobs_);
  const auto start_of = [&](std::uint64_t share) {
    return batch.first + batch.count * share / shares;
  };
  std::vector<Batch> parts;
  parts.reserve(shares);
  for (std::uint64_t share = 0; share < shares; ++share)
    parts.push_back(batch.part(start_of(share), start_of(share + 1)));
  run_until_reached(std::move(parts));
  BatchResult result{.complete = !time_.is_up()};
  for (std::uint64_t share = 0; share < shares; ++share) {
    const SharedChannel& channel = server(share).channel();
    if (result.reached) break;
    add_share(result, channel, start_of(share));
    if (!channel.was_stopped) continue;
    if (const std::uint64_t length = read_outcome(channel).length;
        !result.stopped || length > result.length_of_stopped) {
      result.length_of_stopped = length;
      result.stopped = collect_stopped(channel);
      result.number_of_stopped = channel.next_run;
    }
  }
  return result;
}

std::vector<BatchResult> ProcessExecutor::run_batches(std::span<const Batch> batches) {
  if (batches.size() == 1) return {run_batch(batches.front())};
  batches = batches.first(std::min<std::size_t>(batches.size(), jobs_));
  run_until_reached({batches.begin(), batches.end()});
  std::vector<BatchResult> results;
  for (const Batch& batch : batches) {
    const SharedChannel& channel = server(results.size()).channel();
    add_share(results.emplace_back(BatchResult{.complete = !time_.is_up()}), channel, batch.first);
    if (channel.reached) break;
  }
  return results;
}

/// Gives each batch to a server of its own.
void ProcessExecutor::run_until_reached(std::vector<Batch> batches) {
  for (std::size_t index = 0; index < batches.size(); ++index)
    server(index).submit(request_for(Request::Task::batch, std::move(batches[index])));
  const std::span used = std::span(servers_).first(batches.size());
  while (any_busy()) {
    attend();
    // Runs above one that has reached the goal cannot win.
    bool is_pointless = false;
    for (const auto& each : used) {
      if (is_pointless) each->stop_run();
      is_pointless |= !each->is_busy() && each->channel().reached;
    }
  }
  for (const auto& each : used) runs_ += each->channel().runs_done + each->channel().runs_aside;
}

void ProcessExecutor::attend() {
  ServerProcess::attend(servers_);
  for (const auto& each : servers_) {
    if (each->is_busy()) time_.note_time_in_run(each->time_in_run());
  }
  if (!time_.is_up()) return;
  for (const auto& each : servers_) each->stop_run();
}

Run ProcessExecutor::collect_stopped(const SharedChannel& channel) {
  Run run = read_outcome(channel).run;
  read_recording(channel, run);
  if (!is_consistent(run)) return {.totals = channel.status.totals};
  locate_failure(run, symbolizer_);
  return run;
}

void ProcessExecutor::resolve(Run& run) { resolve_call_stacks(run, symbolizer_); }

void ProcessExecutor::annotate(Run& run) {
  if (run.regions.empty()) return;  // It has been annotated before.
  stressmin::annotate(run, symbolizer_);
  complete_failure_message(run);
}

bool ProcessExecutor::reuses_processes() const {
  return !isolated_ && !any_noticed(Notice::lasting_state);
}

bool ProcessExecutor::isolate_runs() {
  const bool changes = !isolated_;
  isolated_ = true;
  jobs_ = 1;
  return changes;
}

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
                             [&](const auto& each) { return each->channel().status.has(notice); });
}

Outcome ProcessExecutor::collect(ServerProcess& from) {
  if (from.channel().was_stopped)
    return {.ending = Ending::stopped,
            .problem = "the time ran out, or the command was interrupted, in the middle of a run",
            .run = collect_stopped(from.channel()),
            .length = read_outcome(from.channel()).length};
  if (from.channel().runs_done != 1)
    throw Error("a worker process died before its run began; run the command again");
  if (from.channel().notes.overflowed || from.channel().events.overflowed ||
      from.channel().choices.overflowed) {
    return {.ending = Ending::limit,
            .problem =
                "a run has too many events, calls and allocations to record; make it shorter, or "
                "raise `ulimit -v` and -f if they are set"};
  }
  runs_ += from.channel().runs_aside;
  Outcome outcome = read_outcome(from.channel());
  word_diagnosis(outcome);
  Run& run = outcome.run;
  read_recording(from.channel(), run);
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
