// Makes up tests and explores the schedules of each, up to a bound of two preemptions.
//
// Most faults need one preemption and the right calls, and the second preemption costs some twenty
// times as much as the first. So a number of tests are open at once, and their shallow schedules go
// before their deep ones. When too many are waiting, no new test starts until old ones are done.
//
// The first tests have two calls. The more there have been, the wider they get.

#include "generate/generator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <list>
#include <utility>

#include "explore/frontier.hpp"
#include "generate/test_builder.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kDefaultBound = 2;

/// Between these, up to half of all tests so far may be waiting for their deep schedules.
constexpr std::size_t kFewOpenTests = 256;
constexpr std::size_t kMostOpenTests = 1024;
constexpr std::size_t kMostWaitingBranches = 2'000'000;
constexpr std::uint64_t kShallowRunsPerDeepRun = 4;
constexpr std::uint32_t kMostExtraCalls = 7;

/// One test with long calls must not use up the search. It may take this share of all runs so far,
/// or else at least these many.
constexpr std::uint64_t kLargestShare = 64;
constexpr std::uint64_t kRunsOfANarrowTest = 20'000;
constexpr std::uint64_t kRunsOfAWideTest = 500;

/// Under a strategy that samples.
constexpr std::uint64_t kSamplesOfATest = 64;

constexpr std::size_t kMostRemembered = 4'000'000;

class Generator final : public Planner {
 public:
  Generator(const Knowledge& knowledge, const PlannerSettings& settings)
      : Planner(knowledge, settings), settings_(settings), menu_(knowledge.methods()) {
    totals_.preemptions = settings.preemptions.value_or(kDefaultBound);
    if (settings.strategy == "auto" || settings.strategy == "dfs") return;
    sampler_ = strategy_named(settings.strategy).make(knowledge, settings);
    totals_.preemptions.reset();
  }

  void begin_batch(Schedule& schedule) override {
    if (sampler_) sampler_->begin_batch(schedule);
    sieve_ = schedule.lore.sieve;
    sieve_was_wrong_ = false;
    // A loop that is left sooner gives the later choices other numbers.
    if (std::exchange(waits_, knowledge_.waits().size()) != knowledge_.waits().size()) {
      for (Test& test : tests_) test.start_over();
    }

    std::erase_if(tests_, [&](const Test& test) { return close_if_done(test); });
    waiting_branches_ = 0;
    for (const Test& test : tests_) waiting_branches_ += test.frontiers[kDeep].branches();
    cursors_.fill(tests_.begin());
    batch_.clear();
    probes_ = 0;
    new_tests_ = 2 + composed_ / 4;
    if (!settings_.shape) pool_.begin_batch(probe_runs_ <= runs_ / 4 + 16 ? 2 + composed_ / 4 : 0);
  }

  bool draft(Draft& draft) override {
    if (!sampler_) draft.strategy = strategy::Path{{}, *totals_.preemptions};
    if (std::optional<Sketch> probe = pool_.next_probe()) {
      draft.scenario = std::make_shared<const Scenario>(probe->scenario(settings_.seed));
      batch_.emplace_back();
      ++probes_;
      ++probe_runs_;
      return true;
    }
    const bool is_crowded =
        tests_.size() >= std::clamp(composed_ / 2, kFewOpenTests, kMostOpenTests) ||
        waiting_branches_ > kMostWaitingBranches;
    const bool deep_is_due = deep_runs_ * (kShallowRunsPerDeepRun + 1) < runs_;
    if (deep_is_due && go_on(kDeep, draft)) return true;
    if (go_on(kShallow, draft)) return true;
    if (is_crowded) return go_on(kDeep, draft);
    if (new_tests_ == 0) return false;
    --new_tests_;
    return run(tests_.emplace_back(compose()), kShallow, draft);
  }

  void learn(const Lesson& lesson) override {
    sieve_was_wrong_ |= std::ranges::any_of(lesson.sightings, [&](const Sighting& sighting) {
      const auto* shared = sighting.as<feedback::Shared>();
      return shared != nullptr && sieve_.lets_through(shared->spot);
    });
    if (lesson.position < probes_) return pool_.learn(lesson.position, lesson.sightings);
    if (sampler_) sampler_->learn(lesson);
    const auto& [test, path] = batch_[lesson.position];
    if (test->runs == 0) return;  // it has been changed since this run was drafted
    for (const Sighting& sighting : lesson.sightings) {
      if (const auto* identity = sighting.as<feedback::TestIdentity>();
          identity != nullptr && test->status == Status::untried) {
        const std::uint64_t content = mix(identity->hash, test->outline);
        const bool is_new = contents_.size() == kMostRemembered ? !contents_.contains(content)
                                                                : contents_.insert(content).second;
        test->status = is_new ? Status::open : Status::repeat;
        totals_.tests += is_new ? 1 : 0;
      } else if (const auto* fatal = sighting.as<feedback::FailsSerially>();
                 fatal != nullptr && test->status == Status::open) {
        excuse(*test, fatal->call);
        return;
      } else if (const auto* branch = sighting.as<feedback::Branch>()) {
        const std::uint32_t preemptions =
            path->preemptions + (branch->price == Price::preemption ? 1 : 0);
        test->frontiers[preemptions > 1 ? kDeep : kShallow].add(path, *branch);
      }
    }
    // A worker tells of each conflict once, so any later run that was watched may have had it too.
    if (sieve_was_wrong_ && !sampler_ && lesson.recipe.scrutiny != Scrutiny::none)
      test->start_over();
  }

  void add_to(Summary& summary) const override {
    summary.generation = totals_;
    summary.generation->prefixes = pool_.size();
  }

 private:
  enum Depth : std::uint8_t { kShallow, kDeep };
  enum class Status : std::uint8_t { untried, open, repeat, excused };

  struct Test {
    std::shared_ptr<const Scenario> scenario;
    std::uint64_t outline = 0;  // a hash of its methods, for the calls that a run never gets to
    bool is_wide = false;
    Status status = Status::untried;
    bool needs_root = true;
    std::uint64_t runs = 0;
    std::array<Frontier, 2> frontiers;

    void start_over() {
      frontiers = {};
      needs_root = true;
      runs = 0;
    }
  };

  Test compose() {
    const std::size_t narrow_phase = 16 + 2 * menu_.methods.size() * menu_.methods.size();
    const auto widest =
        std::min<std::uint32_t>(std::bit_width(composed_++ / narrow_phase), kMostExtraCalls);
    const std::uint32_t extra_calls =
        widest == 0 || random_.one_in(2) ? 0 : 1 + random_.below(widest);
    const Sketch sketch = settings_.shape ? compose_basic_test(menu_, *settings_.shape, random_)
                                          : compose_test(menu_, pool_, extra_calls, random_);
    Test test{std::make_shared<const Scenario>(sketch.scenario(random_.bits()))};
    std::size_t calls = 0;
    for (const Invocations& thread : sketch.threads) {
      std::uint64_t hash = 0;
      for (const Invocation& call : thread) hash = mix(hash, call.method);
      test.outline += hash;
      calls += thread.size();
    }
    test.is_wide = calls > 2;
    return test;
  }

  /// An observer that breaks a precondition, such as one pop too many, need not cost the test.
  void excuse(Test& test, CallTag fatal) {
    const std::vector<CallId>& observers = generated::observers_of(*test.scenario)->calls;
    const auto first = std::ranges::find(observers, fatal, tag_of);
    if (first == observers.end()) {
      test.status = Status::excused;
      ++totals_.skipped;
      return;
    }
    Scenario shorter = *test.scenario;
    shorter.remove(std::span(first, observers.end()));
    test.scenario = std::make_shared<const Scenario>(std::move(shorter));
    test.start_over();
  }

  [[nodiscard]] bool has_work(const Test& test, Depth depth) const {
    if (test.status != Status::open) return false;
    if (sampler_) return depth == kShallow && test.runs < kSamplesOfATest;
    const std::uint64_t most =
        std::max(test.is_wide ? kRunsOfAWideTest : kRunsOfANarrowTest, runs_ / kLargestShare);
    if (test.runs >= most && settings_.strategy != "dfs") return false;
    return (depth == kShallow && test.needs_root) || !test.frontiers[depth].empty();
  }

  bool close_if_done(const Test& test) {
    if (has_work(test, kShallow) || has_work(test, kDeep)) return false;
    const bool is_exhausted = test.frontiers[kShallow].empty() && test.frontiers[kDeep].empty();
    totals_.explored += test.status == Status::open && is_exhausted ? 1 : 0;
    return true;
  }

  /// With the oldest test that has something left at this depth.
  bool go_on(Depth depth, Draft& draft) {
    auto& cursor = cursors_[depth];
    while (cursor != tests_.end() && !has_work(*cursor, depth)) ++cursor;
    return cursor != tests_.end() && run(*cursor, depth, draft);
  }

  bool run(Test& test, Depth depth, Draft& draft) {
    Path path;
    if (sampler_) {
      sampler_->draft(draft);
    } else if (!std::exchange(test.needs_root, false)) {
      path = test.frontiers[depth].take_any(random_);
      std::get<strategy::Path>(draft.strategy).decisions = path.decisions;
    }
    // These show which memory the test's threads share, which the sieve must not let through.
    if (test.runs == 0 || (!sampler_ && path.preemptions == 0 && !test.is_wide)) {
      draft.recipe.scrutiny = std::max(draft.recipe.scrutiny, Scrutiny::learn);
    }
    draft.scenario = test.scenario;
    batch_.emplace_back(&test, std::make_shared<const Path>(std::move(path)));
    ++test.runs;
    ++runs_;
    deep_runs_ += depth == kDeep ? 1 : 0;
    return true;
  }

  PlannerSettings settings_;
  Menu menu_;
  PrefixPool pool_{menu_, random_};
  std::unique_ptr<Planner> sampler_;
  std::list<Test> tests_;  // the open ones, the oldest first
  std::unordered_set<std::uint64_t> contents_;
  Generation totals_;
  std::size_t composed_ = 0;
  std::size_t waits_ = 0;
  std::uint64_t runs_ = 0;  // without the probes
  std::uint64_t deep_runs_ = 0;
  std::uint64_t probe_runs_ = 0;

  // The batch. Its probes come first.
  std::vector<std::pair<Test*, std::shared_ptr<const Path>>> batch_;
  Sieve sieve_;
  bool sieve_was_wrong_ = false;  // it has let a conflicting step through, and so hidden choices
  std::size_t probes_ = 0;
  std::size_t new_tests_ = 0;
  std::size_t waiting_branches_ = 0;
  std::array<std::list<Test>::iterator, 2> cursors_;
};

}  // namespace

std::unique_ptr<Planner> make_generator(const Knowledge& knowledge,
                                        const PlannerSettings& settings) {
  return std::make_unique<Generator>(knowledge, settings);
}

}  // namespace stressmin
