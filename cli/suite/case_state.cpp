#include "cli/suite/case_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "explain/report/failure_text.hpp"
#include "explain/report/warnings.hpp"
#include "os/error.hpp"
#include "os/interrupt.hpp"
#include "trace/format/file.hpp"
#include "trace/names.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

/// Returns what the failures of two tests share if they are the same, or nothing if a failure says
/// too little of where it is.
std::optional<std::string> place_of(const Run& run) {
  const Failure& failure = *run.failure;
  std::string place = fmt::format("{} {} {}", name_of(failure.kind), failure.variety,
                                  shown_location_of_failure(run));
  if (failure.violation || failure.kind == FailureKind::exit) return std::nullopt;
  if (!failure.waiters.empty()) {
    const std::set<std::string> stuck = stuck_places(run);
    if (stuck.empty() || stuck.contains("")) return std::nullopt;
    place += fmt::to_string(fmt::join(stuck, ","));
  } else if (failure.location.empty()) {
    return std::nullopt;
  }
  // A location has only the name of its file, which files in other folders may have too.
  const std::vector<const Waiter*> waiters = chief_waiters(failure);
  const CallStackIndex stack = waiters.empty() ? failure.call_stack : waiters.front()->call_stack;
  const bool has_frame = stack != kNone && !run.call_stacks[stack].source.empty();
  return place + ' ' +
         (has_frame ? run.call_stacks[stack].source.front().file : run.modules.front().path);
}

}  // namespace

CaseState::CaseState(const SuiteEntry& of, Case part) : entry(&of), test(std::move(part)) {
  result.test = result.title = test.name;
  result.program = of.command.empty() ? "" : file_name(of.command.front());
  result.entry = of.name;
  result.reason = kInterrupted;
}

void CaseState::settle(CaseOutcome outcome, std::string reason) {
  is_open = false;
  result.outcome = outcome;
  result.reason = std::move(reason);
  result.is_out_of_time = false;
}

SessionOptions CaseState::own_options(SessionOptions options) const {
  for (const CaseRule* rule : rules) rule->change_options(options);
  return options;
}

std::optional<std::chrono::nanoseconds> CaseState::own_time() const {
  return last_value(rules, &CaseRule::time);
}

void CaseState::learn(Attempt attempt) {
  using End = Attempt::End;
  result.effort.runs += attempt.effort.runs;
  result.effort.seconds += attempt.effort.seconds;
  for (std::string& warning : attempt.warnings) {
    if (std::ranges::count(result.warnings, warning) == 0)
      result.warnings.push_back(std::move(warning));
  }
  if (attempt.end == End::failed) {
    try {
      result.trace = load_trace(attempt.trace_path);
      result.path = attempt.trace_path;
      const bool was_open = is_open;
      settle(CaseOutcome::fail);
      // A failure that needs no stall would say more.
      is_open = was_open && result.trace->scenario.stall.count() != 0;
    } catch (const Error& error) {
      settle(CaseOutcome::error, error.what());
    }
  } else if (result.trace) {
    if (!was_interrupted() && !is_open)
      result.warnings.push_back("its failure could not be minimized: " + attempt.problem);
  } else if (attempt.end == End::sequential && searches == 0) {
    const bool skips_itself = std::erase(result.warnings, warning::skips_itself()) > 0;
    settle(CaseOutcome::skipped, skips_itself ? "it skips itself" : "no second thread");
  } else if (attempt.end == End::refused && !was_interrupted()) {
    settle(CaseOutcome::error, attempt.problem);
  }
  if (attempt.survey) survey.add(std::move(*attempt.survey));
  if (!attempt.summary) return;

  Summary& summary = *attempt.summary;
  if (is_open && attempt.end == End::unfinished) {
    // A short search in which no run has ended takes nothing from an earlier one's answer.
    if (!was_interrupted() && !result.trace && (searches == 0 || summary.runs > summary.cut_runs)) {
      result.outcome = CaseOutcome::error;
      result.reason = attempt.problem;
      result.is_out_of_time = true;
    }
    wants_more = true;
  } else if (is_open) {
    ++searches;
    if (!result.trace) result.outcome = CaseOutcome::pass;
    result.reason.clear();
    result.is_out_of_time = false;
    wants_more =
        summary.reach.runs_to_last_novelty > (summary.reach.earlier_runs + summary.runs) / 2;
    is_open = !summary.exhaustion || !summary.exhaustion->is_finished;
  }
  if (!result.summary) {
    result.summary = std::move(summary);
    return;
  }
  // Each search is of the whole test, so what the last one has covered holds.
  const std::optional<Exhaustion> covered = summary.exhaustion;
  const std::optional<DporProgress> progress = summary.dpor;
  const Reach reach = summary.reach;
  add_to(*result.summary, std::move(summary));
  // A search that has gone on from the last one has counted what both have reached.
  if (reach.earlier_runs > 0) {
    const std::uint64_t earlier_runs = result.summary->reach.earlier_runs;
    result.summary->reach = reach;
    result.summary->reach.earlier_runs = earlier_runs;
  }
  if (!progress) return;
  result.summary->exhaustion = covered;
  result.summary->dpor = progress;
}

void link_same_failures(std::vector<CaseState>& states) {
  std::map<std::string, std::size_t> firsts;
  for (const bool minimized : {true, false}) {
    for (std::size_t index = 0; index < states.size(); ++index) {
      CaseResult& result = states[index].result;
      if (!result.trace || result.trace->reduction.has_value() != minimized) continue;
      const std::optional<std::string> place = place_of(result.trace->run);
      if (!place) continue;
      if (const auto [first, is_new] = firsts.try_emplace(*place, index); !is_new)
        result.same_as = first->second;
    }
  }
}

}  // namespace stressmin
