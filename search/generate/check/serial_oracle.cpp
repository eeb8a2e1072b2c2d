#include "search/generate/check/serial_oracle.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "search/generate/check/executing.hpp"
#include "trace/generated.hpp"

namespace stressmin {
namespace {

/// So many calls take about 30 MiB.
constexpr std::size_t kMostCachedCalls = 200'000;
constexpr std::size_t kMostOrdersListed = 6;

const History::Method& method_of(const History& history, const HistoryCall& entry) {
  return history.methods[entry.method % History::kMostMethods];
}

/// A test that has gone wild may have written anywhere.
std::string text_in(std::span<const char> buffer) {
  return {buffer.begin(), std::ranges::find(buffer, '\0')};
}

std::vector<Answer> answers_of(const Execution& execution) {
  std::vector<Answer> answers;
  for (const HistoryCall& entry : execution.calls) {
    Answer& answer = answers.emplace_back(Answer{entry.call});
    if (entry.has_ended()) {
      answer.kind = entry.threw ? Answer::Kind::threw : Answer::Kind::returned;
      answer.text = text_in(entry.result).substr(entry.threw ? sizeof "throws" : 0);
    } else {
      answer.kind = execution.history_end == HistoryEnd::stuck ? Answer::Kind::blocked
                                                               : Answer::Kind::cut_short;
    }
  }
  return answers;
}

Failure describe_violation(const History& history, const HistoryCall& culprit) {
  const History::Method& method = method_of(history, culprit);
  const std::string result = text_in(culprit.result);
  const std::string behaviour = culprit.threw    ? result
                                : result.empty() ? "returns"
                                                 : "returns " + result;
  return {.kind = FailureKind::nonlinearizable,
          .variety = culprit.threw ? std::string(without_message(result).substr(sizeof "throws"))
                                   : "wrong result",
          .message = text_in(method.name) + ' ' + behaviour + ", which no serial order " +
                     (history.has_model ? "of the model " : "") + "explains",
          .location = text_in(method.file) + ':' + std::to_string(method.line),
          .thread = culprit.thread};
}

std::string describe_unsteady(const History& history, const std::array<HistoryCall, 2>& variants) {
  const History::Method& method = method_of(history, variants[0]);
  return text_in(method.file) + ':' + std::to_string(method.line) + ": the results of " +
         text_in(method.name) + " vary from run to run even when the calls are made one by one (" +
         text_in(variants[0].result) + ", then " + text_in(variants[1].result) +
         "), so they cannot be judged; wrap it in a lambda that leaves out times, addresses and "
         "random values";
}

/// A blocking method waits on a condition. To wait for ever for a mutex is mostly a mistake.
bool waits_for_a_lock(const Outcome& outcome) {
  return outcome.run.failure &&
         std::ranges::count(outcome.run.failure->waiters, EventKind::lock, &Waiter::operation) > 0;
}

/// Returns a hash that is equal for tests that differ at most in which thread has which calls.
std::uint64_t hash_of_calls(const Execution& run) {
  std::array<std::uint64_t, generated::kMostThreads + 1> threads{};
  for (const HistoryCall& call : run.calls) {
    std::uint64_t& hash =
        threads[call.thread == kMainThread ? 0 : 1 + call.thread % generated::kMostThreads];
    hash = mix(hash, call.picks + static_cast<std::uint64_t>(call.phase));
  }
  return std::accumulate(threads.begin(), threads.end(), std::uint64_t{0});
}

/// Returns a hash that is equal for failures that have the same methods executing.
std::uint64_t hash_of_executing(const Execution& run, std::optional<std::size_t> culprit) {
  const std::vector<Interval> calls(run.calls.begin(), run.calls.end());
  std::set<std::uint32_t> methods;
  for (const std::size_t call : find_executing(calls, culprit))
    methods.insert(run.calls[call].method);
  std::uint64_t hash = culprit ? run.calls[*culprit].method + 1 : 0;
  for (const std::uint32_t method : methods) hash = mix(hash, method);
  return hash;
}

void send_to_generator(const SerialOracle::Subject& subject, const Execution& run,
                       const CheckResult& result) {
  FeedbackSink& sink = *subject.sink;
  // The first run of a test says what the test is. Under a sampler, any run may be the first.
  const auto* path = subject.plan.schedule.as<strategy::Path>();
  const auto* dpor = subject.plan.schedule.as<strategy::Dpor>();
  if ((path == nullptr || path->decisions.empty()) &&
      (dpor == nullptr || dpor->directives.empty())) {
    sink.write(feedback::TestIdentity{mix(subject.history.initial_picks, hash_of_calls(run))});
    std::uint64_t appearance = 0;
    bool is_sound = run.history_end == HistoryEnd::passed;
    for (const HistoryCall& call : run.calls) {
      is_sound &= call.phase == Phase::observing ||
                  (call.phase == Phase::prefix && (!call.threw || call.is_allowed));
      if (call.phase == Phase::observing) appearance = mix(appearance, call.digest);
    }
    if (is_sound)
      sink.write(
          feedback::PrefixState{subject.history.state, static_cast<std::uint32_t>(appearance)});
  }
  if (result.kind != CheckResult::Kind::fails_serially) return;
  const HistoryCall fatal =
      result.culprit ? run.calls[*result.culprit] : HistoryCall{.method = kNone};
  sink.write(
      feedback::FailsSerially{fatal.tag, fatal.method, run.history_end == HistoryEnd::fatal});
}

}  // namespace

HistoryEnd history_end_of(const Outcome& outcome, const History& history) {
  if (outcome.ending == Ending::passed) return HistoryEnd::passed;
  // The scheduler of a serial order leaves a run in which no call can get further.
  const bool hangs =
      outcome.ending == Ending::diverged ||
      (outcome.ending == Ending::failed && (outcome.run.failure->kind == FailureKind::deadlock ||
                                            outcome.run.failure->kind == FailureKind::livelock));
  return hangs && !std::ranges::all_of(history.calls(), &HistoryCall::has_ended)
             ? HistoryEnd::stuck
             : HistoryEnd::fatal;
}

bool SerialOracle::is_due(const History& history, const Plan& plan, const Outcome& outcome) {
  if (!history.is_open || plan.skips_linearizability_check ||
      generated::objects_of(plan.scenario) == nullptr)
    return false;
  if (outcome.ending != Ending::failed) return outcome.ending == Ending::passed;
  const FailureKind kind = outcome.run.failure->kind;
  return history.size > 0 && kind != FailureKind::race && kind != FailureKind::timeout;
}

Outcome SerialOracle::check(const Subject& subject, Outcome outcome, const Runner& runner) {
  const Plan& plan = subject.plan;
  const History& history = subject.history;
  const Execution run{{history.calls().begin(), history.calls().end()},
                      history_end_of(outcome, history)};
  if (cached_calls_ > kMostCachedCalls) {
    cache_.clear();
    cached_calls_ = 0;
  }
  const std::uint64_t test = mix(hash_of(plan.scenario) + plan.limits.standstill,
                                 hash_text(subject.test) + (plan.mutates_picks ? 1 : 0));
  const SerialRunner serially = [&](std::span<const CallTag> order,
                                    std::uint32_t environment_seed) -> const Execution& {
    return execute(plan, test, order, environment_seed, runner);
  };
  const CheckResult result =
      run.calls.empty() ? CheckResult() : check_linearizability(run, serially);
  if (subject.sink != nullptr) {
    send_to_generator(subject, run, result);
    if (result.kind == CheckResult::Kind::explained && waits_for_a_lock(outcome))
      subject.sink->write(feedback::StuckAtLock());
  }
  if (result.kind == CheckResult::Kind::unsteady)
    return {.ending = Ending::unsupported, .problem = describe_unsteady(history, result.variants)};
  if (result.kind != CheckResult::Kind::unexplained)
    return {.calls_overlapped = outcome.calls_overlapped, .steps = outcome.steps};

  // A call that blocks because an earlier one went wrong is not where the trouble is.
  const bool has_wrong_result = run.history_end != HistoryEnd::fatal && result.culprit &&
                                run.calls[*result.culprit].has_ended();
  const std::optional<std::size_t> culprit = has_wrong_result ? result.culprit : std::nullopt;
  if (culprit) {
    outcome.ending = Ending::failed;
    outcome.run.failure = describe_violation(history, run.calls[*culprit]);
    outcome.signature = hash_text(outcome.run.failure->variety);
  }
  outcome.signature = mix(outcome.signature, hash_of_executing(run, culprit));
  if (subject.sink != nullptr) return outcome;
  LinearizabilityViolation& violation = outcome.run.failure->violation.emplace(
      LinearizabilityViolation{.answers = answers_of(run), .is_of_model = history.has_model});
  if (culprit) {
    violation.culprit = run.calls[*culprit].call;
    violation.method = text_in(method_of(history, run.calls[*culprit]).name);
  }
  for (const Execution& serial : list_serial_orders(run, serially, kMostOrdersListed + 1)) {
    violation.has_more_orders = violation.orders.size() == kMostOrdersListed;
    if (!violation.has_more_orders) violation.orders.push_back(answers_of(serial));
  }
  return outcome;
}

const Execution& SerialOracle::execute(const Plan& plan, std::uint64_t test,
                                       std::span<const CallTag> order,
                                       std::uint32_t environment_seed, const Runner& runner) {
  std::uint64_t key = mix(test, environment_seed);
  for (const CallTag call : order) key = mix(key, static_cast<std::uint64_t>(call));
  if (const auto known = cache_.find(key); known != cache_.end()) return known->second;
  Plan serial{.scenario = plan.scenario,
              .schedule = {strategy::Ordered{{order.begin(), order.end()}}},
              .limits = plan.limits,
              .mutates_picks = plan.mutates_picks,
              .environment_seed = environment_seed};
  serial.limits.races_fail_test = false;
  serial.limits.events = kUnlimited;  // the reducer's own limit must not change a verdict
  serial.scenario.pacing = {.starvation_limit =
                                Pacing::kEndlessStarvation};  // the order says whose turn it is
  Execution execution = runner(serial);
  cached_calls_ += execution.calls.size();
  return cache_[key] = std::move(execution);
}

}  // namespace stressmin
