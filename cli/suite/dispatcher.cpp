#include "cli/suite/dispatcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <tuple>

#include "explain/report/wording.hpp"
#include "os/error.hpp"
#include "os/interrupt.hpp"
#include "search/search.hpp"

namespace stressmin {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kLeastShare = kLeastSearchTime;

constexpr std::chrono::nanoseconds kTimeOfAFirstLook = 1s;

/// However short the time is, work may begin for this much longer.
constexpr std::chrono::nanoseconds kGrace = 500ms;

/// A case that has neither ended nor spawned by then is left to its search.
constexpr std::chrono::nanoseconds kLongestProbe = 2s;

/// So many cases of one program are probed by one job.
constexpr std::size_t kMostProbesInAJob = 50;

std::size_t rounded_up(std::size_t count, std::size_t parts) { return (count + parts - 1) / parts; }

bool is_open(const CaseState& state) { return state.is_open; }

}  // namespace

Fixtures Dispatcher::prepare(std::span<const SuiteEntry> entries) {
  const auto begin_with = [this](const std::function<bool(const CaseState&)>& is_ready) {
    retry(is_ready);
    probe(is_ready);
  };
  // A test that others follow is probed before it has left its files for them.
  Fixtures fixtures(entries, [begin_with](const SuiteEntry& entry) {
    begin_with([&](const CaseState& state) { return state.entry == &entry; });
  });
  for (CaseState& state : states_) {
    try {
      if (state.is_open && !was_interrupted()) fixtures.prepare_for(*state.entry);
    } catch (const Error& error) {
      state.settle(CaseOutcome::error, error.what());
    }
  }
  begin_with([](const CaseState& /*state*/) { return true; });
  return fixtures;
}

void Dispatcher::retry(const std::function<bool(const CaseState&)>& is_ready) {
  const auto saved_path = [](const CaseState& state) {
    const std::string minimized = state.stem + ".min.bin";
    return std::filesystem::exists(minimized) ? minimized : state.stem + ".bin";
  };
  dispatch("trying saved failures", each_alone([&](const CaseState& state) {
             return state.is_open && !state.is_probed && is_ready(state) &&
                    std::filesystem::exists(saved_path(state));
           }),
           after_tenths(10),
           [&](const Group& group, std::size_t /*waiting*/, std::uint32_t /*jobs*/) -> Work {
             return [&, state = group.front()]() -> std::vector<Attempt> {
               SessionOptions options = state->own_options(options_);
               options.jobs = 1;
               return {retry_case(state->test, options, saved_path(*state))};
             };
           });
}

void Dispatcher::probe(const std::function<bool(const CaseState&)>& is_ready) {
  using Words = std::vector<std::string>;
  std::map<std::tuple<std::string, std::string, EnvironmentChanges, Words, bool,
                      std::vector<const CaseRule*>>,
           Group>
      by_server;
  for (CaseState& state : states_) {
    if (!state.is_open || !is_ready(state) || std::exchange(state.is_probed, true)) continue;
    const Program& program = state.test.program;
    // A probe is cut short, and would leave real files behind that fail the next run.
    if (program.access.real_files) continue;
    by_server[{program.path, program.directory, program.environment, state.entry->locks,
               state.entry->runs_alone, state.rules}]
        .push_back(&state);
  }
  std::list<Group> groups;
  for (const auto& [server, all] : by_server) {
    const std::size_t size = std::min(kMostProbesInAJob, rounded_up(all.size(), options_.jobs));
    for (std::size_t index = 0; index < all.size(); ++index)
      (index % size == 0 ? groups.emplace_back() : groups.back()).push_back(all[index]);
  }
  const auto turns = static_cast<std::int64_t>(rounded_up(states_.size(), options_.jobs));
  const std::chrono::nanoseconds time =
      options_.time ? std::clamp(*options_.time / 3 / turns, kLeastShare, kLongestProbe)
                    : kLongestProbe;
  // A search finds out as much, so probes must not take its time.
  const Clock::time_point end = after_tenths(5);
  dispatch("looking for threads", groups, end,
           [&](const Group& group, std::size_t /*waiting*/, std::uint32_t /*jobs*/) -> Work {
             std::vector<const Case*> cases;
             for (const CaseState* state : group) cases.push_back(&state->test);
             return [&, cases] {
               return probe_cases(cases, group.front()->own_options(options_), time, end);
             };
           });
}

void Dispatcher::search() {
  search_in_own_time();
  const std::optional<Clock::duration> time = time_left();
  search_round(each_alone(is_open),
               time ? std::optional(*time / (options_.runs ? 1 : 3)) : std::nullopt);
  note_untried_cases();
  while (!options_.runs && !was_interrupted()) {
    std::list<Group> groups =
        each_alone([](const CaseState& state) { return state.is_open && state.wants_more; });
    if (groups.empty()) groups = each_alone(is_open);
    const Clock::duration left = *time_left();
    if (groups.empty() || left < kLeastShare) return;
    // Those that have had the least come first, in case the time does not reach for all.
    groups.sort(
        [](const Group& a, const Group& b) { return a.front()->searches < b.front()->searches; });
    groups.resize(
        std::min(groups.size(), static_cast<std::size_t>(left / kLeastShare) * options_.jobs));
    search_round(groups, left);
  }
}

/// That time comes on top of the suite's, which stands still meanwhile.
void Dispatcher::search_in_own_time() {
  const Clock::time_point begin = Clock::now();
  const auto has_own_time = [](const CaseState& state) {
    return state.is_open && state.own_time();
  };
  dispatch("searching", each_alone(has_own_time), Clock::time_point::max(),
           [&](const Group& group, std::size_t /*waiting*/, std::uint32_t jobs) {
             return search_once(*group.front(), jobs, group.front()->own_time());
           });
  for (CaseState& state : states_) state.is_open &= !state.own_time();
  start_ += Clock::now() - begin;
}

void Dispatcher::search_until_answered() {
  const auto lacks_answer = [](const CaseState& state) {
    return state.is_open && state.searches == 0;
  };
  for (Clock::duration each = kTimeOfAFirstLook; !was_interrupted(); each *= 2) {
    std::list<Group> groups = each_alone(lacks_answer);
    const std::optional<Clock::duration> left = time_left();
    if (groups.empty() || (each != kTimeOfAFirstLook && (options_.runs || *left < kLeastShare)))
      break;
    const auto wanted = each * static_cast<std::int64_t>(rounded_up(groups.size(), options_.jobs));
    search_round(groups, options_.runs ? left : std::min(*left, wanted));
  }
  note_untried_cases();
}

void Dispatcher::note_untried_cases() {
  for (CaseState& state : states_) {
    if (state.result.reason != kInterrupted || was_interrupted()) continue;
    state.result.reason = kNoTime;
    state.result.is_out_of_time = true;
  }
}

void Dispatcher::minimize() {
  for (CaseState& state : states_) state.is_open = false;
  dispatch("minimizing", each_alone([](const CaseState& state) {
             return state.result.trace && !state.result.trace->reduction && !state.result.same_as;
           }),
           Clock::time_point::max(),
           [&](const Group& group, std::size_t /*waiting*/, std::uint32_t jobs) -> Work {
             return [&, jobs, state = group.front()]() -> std::vector<Attempt> {
               SessionOptions options = state->own_options(options_);
               options.jobs = jobs;
               return {minimize_case(state->test, options, state->result.path,
                                     state->stem + ".min.bin")};
             };
           });
}

std::list<Dispatcher::Group> Dispatcher::each_alone(
    const std::function<bool(const CaseState&)>& is_chosen) const {
  std::list<Group> groups;
  for (CaseState& state : states_) {
    if (is_chosen(state)) groups.push_back({&state});
  }
  return groups;
}

std::optional<Dispatcher::Clock::duration> Dispatcher::time_left() const {
  if (options_.time) return start_ + *options_.time - Clock::now();
  if (options_.runs) return std::nullopt;
  std::chrono::duration<double> owed{0};
  std::size_t open = 0;
  for (const CaseState& state : states_) {
    if (!state.is_open) continue;
    owed += kDefaultSearchTime - std::chrono::duration<double>(state.result.effort.seconds);
    ++open;
  }
  return std::chrono::duration_cast<Clock::duration>(
      owed / std::clamp<std::size_t>(open, 1, options_.jobs));
}

void Dispatcher::search_round(const std::list<Group>& groups, std::optional<Clock::duration> time) {
  const Clock::time_point end = Clock::now() + time.value_or(0s);
  const auto turns_for = [&](std::size_t cases) {
    return static_cast<std::int64_t>(rounded_up(cases, options_.jobs));
  };
  dispatch("searching", groups, after_tenths(10),
           [&](const Group& group, std::size_t waiting, std::uint32_t jobs) {
             const Clock::duration share =
                 std::max<Clock::duration>((end - Clock::now()) / turns_for(waiting), kLeastShare);
             return search_once(*group.front(), jobs, time ? std::optional(share) : std::nullopt);
           });
}

Work Dispatcher::search_once(CaseState& state, std::uint32_t jobs,
                             std::optional<Clock::duration> time) const {
  SessionOptions options = state.own_options(options_);
  options.jobs = jobs;
  options.shard = {};
  options.time = time;
  if (time && time == state.own_time()) options.runs.reset();
  // A search without an answer is made again, for longer, and any other goes on with new runs.
  options.seed = state.result.seed = options_.seed.value_or(1) + state.searches;
  // One failure that needs a stall is enough.
  if (state.result.trace) options.limits.stall = {};
  return [&state, options]() -> std::vector<Attempt> {
    // A survey is of the runs that are made now.
    const bool goes_on = !state.test.program.is_surveyed;
    return {search_case(state.test, options, state.stem + ".bin",
                        goes_on ? std::optional(state.stem + ".corpus") : std::nullopt)};
  };
}

Dispatcher::Clock::time_point Dispatcher::after_tenths(int tenths) const {
  return options_.time ? start_ + *options_.time * tenths / 10 + kGrace : Clock::time_point::max();
}

void Dispatcher::dispatch(std::string_view activity, const std::list<Group>& groups,
                          Clock::time_point last_start, const WorkMaker& make_work) {
  if (groups.empty()) return;
  std::size_t all = 0;
  for (const Group& group : groups) all += group.size();
  std::size_t done = 0;
  const CaseState* latest = groups.front().front();
  std::list<Task> tasks;
  for (const Group& group : groups) {
    const auto start = [&](std::size_t waiting, std::uint32_t jobs) {
      latest = group.front();
      return make_work(group, waiting, jobs);
    };
    const auto finish = [&](std::optional<std::vector<Attempt>> attempts) {
      done += group.size();
      if (!attempts && group.size() == 1) group.front()->learn(attempt_of_a_dead_job());
      for (std::size_t index = 0; attempts && index < attempts->size(); ++index)
        group[index]->learn(std::move((*attempts)[index]));
    };
    tasks.push_back({group.front()->entry, start, finish});
  }
  run_tasks(std::move(tasks), options_.jobs, last_start,
            [&] { show_progress(activity, done, all, *latest); });
}

void Dispatcher::show_progress(std::string_view activity, std::size_t done, std::size_t all,
                               const CaseState& latest) const {
  std::uint64_t runs = 0;
  std::uint64_t failures = 0;
  for (const CaseState& state : states_) {
    runs += state.result.effort.runs;
    failures += state.result.trace ? 1U : 0U;
  }
  listener_.on_progress(fmt::format("{}: {} of {} done, {} failed, {}, {} s; {}", activity, done,
                                    all, failures, counted(runs, "run"),
                                    (Clock::now() - start_) / 1s, latest.test.name));
}

}  // namespace stressmin
