// What must hold for any program, tried on random small ones. The oracle is a model of its own.

#include <set>

#include "ddmin/reduce.hpp"
#include "harness/driver/process_executor.hpp"
#include "harness/driver/program.hpp"
#include "search/search.hpp"
#include "tests/fixtures/random_program.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

namespace model = random_program;
using model::Family;

/// Goes through every interleaving of a program's single reads, writes, locks and unlocks.
class BruteForce {
 public:
  explicit BruteForce(const model::Program& program) {
    for (const std::vector<model::Call>& calls : program) {
      code_.emplace_back();
      for (const model::Call call : calls) compile(call);
    }
    visit(
        {.next = std::vector<std::size_t>(code_.size()), .loaded = std::vector<int>(code_.size())});
  }

  [[nodiscard]] bool can_fail(FailureKind kind) const {
    return kind == FailureKind::deadlock ? deadlocks
                                         : std::ranges::any_of(results, [&](const Cells& cells) {
                                             return cells[0] + cells[1] != additions_;
                                           });
  }

  using Cells = std::array<int, model::kCells>;
  std::set<Cells> results;
  bool deadlocks = false;

 private:
  enum class Do : std::uint8_t { lock, unlock, load, store };

  struct State {
    std::vector<std::size_t> next;
    std::vector<int> loaded;
    Cells cells{};
    std::array<bool, model::kCells> held{};

    auto operator<=>(const State&) const = default;
  };

  void compile(model::Call call) {
    using enum model::Call::Kind;
    if (call.kind == atomic_add) return;
    std::vector<int> locks;
    if (call.kind == locked_add) locks = {call.cell};
    if (call.kind == crossed_add) locks = {call.cell, 1 - call.cell};
    for (const int lock : locks) code_.back().emplace_back(Do::lock, lock);
    code_.back().emplace_back(Do::load, call.kind == copy ? 1 - call.cell : call.cell);
    code_.back().emplace_back(Do::store, call.cell);
    for (; !locks.empty(); locks.pop_back()) code_.back().emplace_back(Do::unlock, locks.back());
    ++additions_;
  }

  void visit(const State& state) {
    if (!seen_.insert(state).second) return;
    bool is_over = true;
    bool is_stuck = true;
    for (std::size_t thread = 0; thread < code_.size(); ++thread) {
      if (state.next[thread] == code_[thread].size()) continue;
      is_over = false;
      const auto [event, cell] = code_[thread][state.next[thread]];
      if (event == Do::lock && state.held[cell]) continue;
      is_stuck = false;
      State after = state;
      ++after.next[thread];
      if (event == Do::lock || event == Do::unlock) after.held[cell] = event == Do::lock;
      if (event == Do::load) after.loaded[thread] = state.cells[cell];
      if (event == Do::store) after.cells[cell] = state.loaded[thread] + 1;
      visit(after);
    }
    if (is_over) results.insert(state.cells);
    deadlocks |= is_stuck && !is_over;
  }

  std::vector<std::vector<std::pair<Do, int>>> code_;
  std::set<State> seen_;
  int additions_ = 0;
};

class RandomPrograms : public ::testing::Test {
 protected:
  std::vector<ConfirmedFailure> find(const std::string& test, int seed, SearchOptions options,
                                     Summary* summary = nullptr) {
    std::vector<ConfirmedFailure> output;
    executor_.select_test(test);
    options.settings.setting.parameters = {{"seed", seed}};
    options.on_finding = [&](ConfirmedFailure confirmed) {
      output.push_back(std::move(confirmed));
    };
    options.on_warning = [](const SearchWarning& warning) { ADD_FAILURE() << warning.index(); };
    const Summary result = search(executor_.testbed(), options);
    if (summary != nullptr) *summary = result;
    return output;
  }

  /// The calls of the program that a scenario has left.
  static model::Program rest_of(const model::Program& program, const Scenario& scenario) {
    model::Program rest;
    for (std::uint32_t thread = 0; thread < program.size(); ++thread) {
      const ThreadKey key = child_of(ThreadKey::main, thread);
      if (scenario.removes(key)) continue;
      rest.emplace_back();
      for (std::uint32_t call = 0; call < program[thread].size(); ++call) {
        if (!scenario.removes(CallId{key, call})) rest.back().push_back(program[thread][call]);
      }
    }
    return rest;
  }

  static void expect_minimal(const model::Program& program, FailureKind kind) {
    EXPECT_TRUE(BruteForce(program).can_fail(kind));
    for (std::size_t thread = 0; thread < program.size(); ++thread) {
      EXPECT_FALSE(program[thread].empty());
      for (std::size_t call = 0; call < program[thread].size(); ++call) {
        model::Program smaller = program;
        smaller[thread].erase(smaller[thread].begin() + static_cast<std::ptrdiff_t>(call));
        EXPECT_FALSE(BruteForce(smaller).can_fail(kind));
      }
    }
  }

  ProcessExecutor executor_{find_program(build_path("tests/random_programs"), {}), 1};
};

constexpr std::array kSamplers = {Sampler::random, Sampler::pct, Sampler::pos, Sampler::urw,
                                  Sampler::noise};

/// The numbers of call stacks are of no account: a checkpoint may number one that no event has.
auto events_with_places(const stressmin::Run& run) {
  std::vector<std::pair<Event, StackHash>> events;
  for (const Event& event : run.events)
    events.emplace_back(event, stack_hash_of(run, event)).first.call_stack = kNone;
  return events;
}

void expect_reused_process_agrees(const stressmin::Program& program, const std::string& test,
                                  auto plan_for) {
  ProcessExecutor fresh(program, 1);
  ProcessExecutor reused(program, 1);
  fresh.select_test(test);
  reused.select_test(test);
  reused.share_recordings(true);
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const Outcome expected = fresh.run(plan_for(seed));
    const Outcome outcome = reused.run(plan_for(seed));
    ASSERT_EQ(outcome.ending, expected.ending) << seed;
    ASSERT_TRUE(events_with_places(outcome.run) == events_with_places(expected.run)) << seed;
    ASSERT_EQ(outcome.run.output, expected.run.output) << seed;
  }
  EXPECT_TRUE(reused.reuses_processes());
}

TEST_F(RandomPrograms, RunInAReusedProcessAsInAFreshOne) {
  expect_reused_process_agrees(executor_.program(), "faulty", [](std::uint64_t seed) {
    return Plan{{.seed = seed, .parameters = {{"seed", static_cast<int>(seed / 6)}}},
                {strategy::Sampled(), seed}};
  });
}

TEST(ReusedProcess, HasNothingLeftOfEarlierRuns) {
  expect_reused_process_agrees(find_program(build_path("tests/leaves_state"), {}), "",
                               [](std::uint64_t seed) {
                                 return Plan{{.seed = seed}, {strategy::Sampled(), seed}};
                               });
}

TEST(ReusedProcess, CanStartItsRunsAfterTheSetUp) {
  ProcessExecutor executor(find_program(build_path("bench/bench_bank_own_main"), {"5000"}), 1);
  const Outcome outcome = executor.run({});
  EXPECT_EQ(outcome.ending, Ending::passed);
  EXPECT_LT(outcome.silent_steps, 1000U);
}

class Reuse : public Sandbox {};

TEST_F(Reuse, EndsOnlyAtAChangeThatCannotBeUndone) {
  const std::string program = build_path("tests/leaves_state");
  const Result undone = run({"stressmin", "record", program, "--runs", "1000", "--json"});
  EXPECT_EQ(undone.status, 0) << undone;
  EXPECT_EQ(undone.err, "");
  EXPECT_EQ(undone.number("/search/lasting_runs"), 0);
  const Result lasting = run({"stressmin", "record", program, "--runs", "20", "--", "limit"});
  EXPECT_EQ(lasting.status, 0) << lasting;
  EXPECT_TRUE(contains(
      lasting.out,
      "20 runs needed a process of their own, which is slower: the test changes a setting"));
}

TEST_F(RandomPrograms, ReplayEveryRecordedRun) {
  executor_.select_test("faulty");
  std::set<Ending> endings;
  for (int seed = 0; seed < 100; ++seed) {
    for (const Sampler sampler : kSamplers) {
      const Scenario scenario{.seed = static_cast<std::uint64_t>(seed),
                              .parameters = {{"seed", seed}}};
      const Outcome recorded =
          executor_.run({scenario, {strategy::Sampled{sampler}, scenario.seed}});
      const Outcome replayed = executor_.run({scenario, exact_schedule(recorded.run)});
      ASSERT_EQ(replayed.ending, recorded.ending) << seed;
      ASSERT_TRUE(replayed.run.events == recorded.run.events) << seed;
      endings.insert(recorded.ending);
    }
  }
  EXPECT_EQ(endings, (std::set{Ending::passed, Ending::failed}));
}

TEST_F(RandomPrograms, ReduceToAMinimalTestThatFailsTheSameWayAndCanPass) {
  std::multiset<FailureKind> kinds;
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    for (const ConfirmedFailure& found : find("faulty", seed, {.runs = 500})) {
      const Trace reduced =
          reduce(executor_.testbed(),
                 {executor_.program(), 1, found.scenario, found.limits, found.run}, {})
              .trace;
      EXPECT_TRUE(same_failure(*found.run.failure, *reduced.run.failure));
      EXPECT_EQ(executor_.run({reduced.scenario, {strategy::Serial()}}).ending, Ending::passed);
      expect_minimal(rest_of(model::generate(Family::faulty, seed), reduced.scenario),
                     reduced.run.failure->kind);
      kinds.insert(reduced.run.failure->kind);
    }
  }
  EXPECT_GE(kinds.count(FailureKind::assertion), 5U);
  EXPECT_GE(kinds.count(FailureKind::deadlock), 5U);
}

TEST_F(RandomPrograms, HaveUnderDfsAndDporJustTheOutcomesOfABruteForceEnumeration) {
  for (int seed = 0; seed < 40; ++seed) {
    const BruteForce oracle(model::generate(Family::tiny, seed));
    std::set<std::string> expected;
    for (const BruteForce::Cells& cells : oracle.results)
      expected.insert("status " + std::to_string(model::status_of(cells)));
    if (oracle.deadlocks) expected.insert("deadlock");

    // So few accesses have no outcome that needs more preemptions.
    for (const PlannerSettings& settings :
         {PlannerSettings{.strategy = "dfs", .preemptions = 2}, {.strategy = "dpor"}}) {
      if (settings.strategy == "dfs" && seed >= 15) continue;
      Summary summary;
      std::set<std::string> reached;
      for (const ConfirmedFailure& found :
           find("tiny", seed, {.settings = settings, .keeps_going = true}, &summary)) {
        const Failure& failure = *found.run.failure;
        reached.insert(failure.kind == FailureKind::deadlock ? "deadlock" : failure.variety);
      }
      EXPECT_TRUE(summary.exhaustion && summary.exhaustion->is_finished) << seed;
      EXPECT_EQ(reached, expected) << settings.strategy << seed;
      EXPECT_TRUE(!summary.dpor || summary.runs <= 2 * summary.dpor->classes) << seed;
    }
  }
}

TEST_F(RandomPrograms, ThatAreRaceFreeByConstructionRaiseNoRace) {
  for (int seed = 0; seed < 60; ++seed) {
    Summary summary;
    EXPECT_TRUE(
        find("race_free", seed, {.runs = 100, .limits = {.races_fail_test = true}}, &summary)
            .empty())
        << seed;
    EXPECT_EQ(summary.checked_runs, 100U);
  }
}

}  // namespace
}  // namespace stressmin::testing
