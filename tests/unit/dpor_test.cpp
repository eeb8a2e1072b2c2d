// `dpor` on random tests of the model, against an enumeration of all their interleavings.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "search/batch_planner.hpp"
#include "tests/model/executor.hpp"

namespace stressmin::model {
namespace {

using Memory = std::array<std::uint64_t, 2>;

/// Returns a call of one of several kinds. With two locks, they come in either order.
Body random_body(Random& random) {
  using enum EventKind;
  const Object cell = random.one_in(2) ? kX : kY;
  const Object source = random.one_in(2) ? kX : kY;
  const Object mutex = random.one_in(2) ? kMutex : kOtherMutex;
  const Object other = mutex == kMutex ? kOtherMutex : kMutex;
  const std::uint64_t operand = 1 + random.below(100);
  switch (random.below(6)) {
    case 0: return {{atomic_load, cell, 1}};
    case 1: return {{atomic_store, cell, 2, operand}};
    case 2: return {{read, source, 3}, {write, cell, 4, operand}};
    case 3:
      return {{lock, mutex, 5}, {read, source, 6}, {write, cell, 7, operand}, {unlock, mutex}};
    case 4:
      return {
          {lock, mutex, 8}, {lock, other, 9}, {write, cell, 10}, {unlock, other}, {unlock, mutex}};
    default: return {{atomic_update, cell, 11, operand}};
  }
}

Test random_test(std::uint64_t seed) {
  Random random(seed);
  Test test;
  test.threads.resize(2 + random.below(3));
  for (std::vector<Body>& calls : test.threads) {
    calls.resize(1 + random.below(5 - static_cast<std::uint32_t>(test.threads.size())));
    std::ranges::generate(calls, [&] { return random_body(random); });
  }
  return test;
}

/// Goes through every interleaving. It tells their classes apart by how many conflicting steps of
/// each other thread come before each step.
class Enumeration {
 public:
  explicit Enumeration(const Test& test) {
    for (const std::vector<Body>& calls : test.threads) {
      code_.emplace_back();
      for (const Body& body : calls)
        code_.back().insert(code_.back().end(), body.begin(), body.end());
    }
    visit({.pasts = decltype(State::pasts)(code_.size()),
           .registers = std::vector<std::uint64_t>(code_.size())});
  }

  std::set<Memory> results;
  std::uint64_t classes = 0;
  bool deadlocks = false;

 private:
  struct State {
    std::vector<std::vector<std::uint64_t>> pasts;  // of each step that each thread has taken
    std::vector<std::uint64_t> registers;
    std::array<std::uint64_t, 4> words{};

    auto operator<=>(const State&) const = default;
  };

  [[nodiscard]] std::uint64_t past_of(const Instruction& step, const State& state) const {
    std::uint64_t past = 0;
    for (std::size_t thread = 0; thread < code_.size(); ++thread) {
      past *= 32;
      for (const Instruction& done : std::span(code_[thread]).first(state.pasts[thread].size()))
        past += done.object == step.object && !(only_reads(done.kind) && only_reads(step.kind));
    }
    return past;
  }

  static void execute(const Instruction& step, std::uint64_t& word, std::uint64_t& own) {
    switch (step.kind) {
      case EventKind::lock: word = 1; break;
      case EventKind::unlock: word = 0; break;
      case EventKind::write: word = own + step.operand; break;
      case EventKind::atomic_store: word = step.operand; break;
      case EventKind::atomic_update: word += step.operand; break;
      default: own = word;
    }
  }

  void visit(const State& state) {
    if (!seen_.insert(state).second) return;
    bool is_over = true;
    bool is_stuck = true;
    for (std::size_t thread = 0; thread < code_.size(); ++thread) {
      if (state.pasts[thread].size() == code_[thread].size()) continue;
      is_over = false;
      const Instruction& step = code_[thread][state.pasts[thread].size()];
      const std::size_t word = step.object / 8 - 1;
      if (step.kind == EventKind::lock && state.words.at(word) != 0) continue;
      is_stuck = false;
      State after = state;
      after.pasts[thread].push_back(past_of(step, state));
      execute(step, after.words.at(word), after.registers[thread]);
      visit(after);
    }
    classes += is_stuck ? 1 : 0;
    deadlocks |= is_stuck && !is_over;
    if (is_over) results.insert({state.words[0], state.words[1]});
  }

  std::vector<Body> code_;
  std::set<State> seen_;
};

struct Covered {
  std::set<Memory> results;
  bool deadlocks = false;
  Summary summary;
};

/// Runs all that the planner asks for, through any failures.
Covered cover(Test test) {
  Covered covered;
  std::uint64_t checks = 0;
  test.check = [&](FinalState& state) {
    covered.results.insert({state.memory[kX], state.memory[kY]});
    return ++checks > 0;
  };
  ModelExecutor executor(test);
  BatchPlanner planner({.strategy = "dpor"}, nullptr, {}, Batch::Goal::problem);
  for (Batch* batch = nullptr; (batch = &planner.next_batch(UINT64_MAX, true))->count > 0;)
    planner.learn(batch->first, executor.run_batch(*batch));
  covered.summary = planner.summary();
  covered.deadlocks = checks < covered.summary.runs;
  return covered;
}

TEST(Dpor, RunsEachClassOnceAndFewRunsBesides) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const model::Test test = random_test(seed);
    const Enumeration all(test);
    const Covered covered = cover(test);
    ASSERT_EQ(covered.results, all.results) << seed;
    ASSERT_EQ(covered.deadlocks, all.deadlocks) << seed;
    ASSERT_TRUE(covered.summary.exhaustion) << seed;
    ASSERT_EQ(covered.summary.dpor->classes, all.classes) << seed;
    ASSERT_LE(covered.summary.runs, 2 * all.classes) << seed;
  }
}

/// Returns the order in which the threads take the lock, in each run of a shard.
std::set<std::vector<ThreadKey>> orders_in(const model::Test& test, Shard shard) {
  std::set<std::vector<ThreadKey>> orders;
  ModelExecutor executor(test);
  BatchPlanner planner({.strategy = "dpor", .shard = shard}, nullptr, {}, Batch::Goal::problem);
  for (Batch* batch = nullptr; (batch = &planner.next_batch(UINT64_MAX, true))->count > 0;) {
    planner.learn(batch->first, executor.run_batch(*batch));
    for (std::uint64_t number = batch->first; number < batch->first + batch->count; ++number) {
      batch->select(number);
      const stressmin::Run run = executor.run(batch->plan).run;
      std::vector<ThreadKey> order;
      for (const Event& event : run.events) {
        if (event.kind == EventKind::lock) order.push_back(run.threads[event.thread].key);
      }
      orders.insert(order);
    }
  }
  return orders;
}

TEST(Dpor, ShardsEachDoAPartAndTogetherAll) {
  constexpr std::size_t kOrders = 1680;  // of three threads with three calls each
  const model::Test test = counter(3, 3, kLockedIncrement);
  std::set<std::vector<ThreadKey>> all;
  for (std::uint32_t index = 0; index < 2; ++index) {
    std::set<std::vector<ThreadKey>> own = orders_in(test, {index, 2});
    EXPECT_LT(own.size(), kOrders);
    all.merge(own);
  }
  EXPECT_EQ(all.size(), kOrders);
}

}  // namespace
}  // namespace stressmin::model
