// Makes up tests and explores the schedules of each.
//
// Most faults need the right calls and only a few schedules. So a number of tests are open at once,
// and their shallow schedules go before their deep ones. When too many are waiting, no new test
// starts until old ones are done.
//
// The first tests have two calls. The more there have been, the wider they get.

#include "search/generate/generator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <list>
#include <utility>

#include "search/generate/schedules.hpp"
#include "search/generate/test_builder.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kDefaultBound = 2;

/// Between these, up to an eighth of all tests so far may be waiting for their deep schedules.
constexpr std::size_t kFewOpenTests = 64;
constexpr std::size_t kMostOpenTests = 1024;
constexpr std::size_t kMostWaitingBranches = 2'000'000;
constexpr std::uint64_t kShallowRunsPerDeepRun = 4;
constexpr std::uint32_t kMostExtraCalls = 7;

/// One test with long calls must not use up the search. It may take this share of all runs so far,
/// or else at least these many.
constexpr std::uint64_t kLargestShare = 64;
constexpr std::uint64_t kRunsOfANarrowTest = 20'000;
constexpr std::uint64_t kRunsOfAWideTest = 500;

/// A strategy that samples makes so many runs of each test.
constexpr std::uint64_t kSamplesOfATest = 64;

constexpr std::size_t kMostRemembered = 4'000'000;

class Generator final : public Planner {
 public:
  Generator(const SearchState& state, const PlannerSettings& settings)
      : Planner(state, settings), settings_(settings), method_table_(state.methods()) {
    if (settings.strategy == "dfs") {
      totals_.preemptions = settings.preemptions.value_or(kDefaultBound);
    } else if (settings.strategy != "auto" && settings.strategy != "dpor") {
      sampler_ = strategy_named(settings.strategy).make(state, settings);
      totals_.is_sampled = true;
    }
  }

  void begin_batch(Schedule& schedule) override {
    if (sampler_) sampler_->begin_batch(schedule);
    filter_ = schedule.hints.filter;
    filter_was_wrong_ = false;
    schedule.hints.special_places = special_places_;
    // Each of these gives the steps and choices of a run other numbers.
    const std::array lessons = {state_.waits().size(), special_places_.size(),
                                std::size_t{state_.model_changes()}};
    if (std::exchange(lessons_, lessons) != lessons && !sampler_) {
      for (Test& test : tests_) start_over(test);
    }

    std::erase_if(tests_, [&](const Test& test) { return close_if_done(test); });
    waiting_branches_ = 0;
    for (const Test& test : tests_) waiting_branches_ += test.schedules.waiting_runs();
    cursors_.fill(tests_.begin());
    batch_.clear();
    trials_ = 0;
    new_tests_ = 2 + tests_made_ / 4;
    if (!settings_.shape)
      pool_.begin_batch(trial_runs_ <= runs_ / 4 + 16 ? 2 + tests_made_ / 4 : 0);
  }

  bool plan_run(RunRequest& request) override {
    if (!sampler_) request.strategy = strategy::Path();
    if (std::optional<GeneratedTest> trial = pool_.next_trial()) {
      request.scenario = std::make_shared<const Scenario>(trial->scenario(settings_.seed));
      batch_.emplace_back();
      ++trials_;
      ++trial_runs_;
      return true;
    }
    const bool is_crowded =
        tests_.size() >= std::clamp(tests_made_ / 8, kFewOpenTests, kMostOpenTests) ||
        waiting_branches_ > kMostWaitingBranches;
    const bool deep_is_due = deep_runs_ * (kShallowRunsPerDeepRun + 1) < runs_;
    if (deep_is_due && go_on(kDeep, request)) return true;
    if (go_on(kShallow, request)) return true;
    if (is_crowded) return go_on(kDeep, request);
    if (new_tests_ == 0) return false;
    --new_tests_;
    return run(tests_.emplace_back(make_test()), kShallow, request);
  }

  void learn(const RunFeedback& run) override {
    filter_was_wrong_ |= std::ranges::any_of(run.feedback, [&](const Feedback& item) {
      const auto* shared = item.as<feedback::Shared>();
      return shared != nullptr && filter_.is_local(shared->location_id);
    });
    if (run.position < trials_) return pool_.learn(run.position, run.feedback);
    if (sampler_) sampler_->learn(run);
    const auto& [test, ticket] = batch_[run.position];
    if (test->runs == 0) return;  // it has been changed since this run was planned
    for (const Feedback& item : run.feedback) {
      if (const auto* identity = item.as<feedback::TestIdentity>();
          identity != nullptr && test->status == Status::untried) {
        const std::uint64_t content = mix(identity->hash, test->outline);
        const bool is_new = contents_.size() == kMostRemembered ? !contents_.contains(content)
                                                                : contents_.insert(content).second;
        test->status = is_new ? Status::open : Status::repeat;
        totals_.tests += is_new ? 1 : 0;
      } else if (const auto* fatal = item.as<feedback::FailsSerially>();
                 fatal != nullptr && test->status == Status::open) {
        handle_serial_failure(*test, fatal->call);
        return;
      } else if (const auto* place = item.as<feedback::SpecialPlace>()) {
        add_special_place(special_places_, place->location_id);
      }
    }
    if (!sampler_) test->schedules.learn(ticket, run.feedback);
    // A worker tells of each conflict once, so any later run that was analyzed may have had it too.
    if (filter_was_wrong_ && totals_.preemptions && run.spec.analysis_level != AnalysisLevel::none)
      start_over(*test);
  }

  void add_to(Summary& summary) const override {
    summary.generation = totals_;
    summary.generation->prefixes = pool_.size();
  }

 private:
  enum class Status : std::uint8_t { untried, open, repeat, fails_serially };

  struct Test {
    std::shared_ptr<const Scenario> scenario;
    TestSchedules schedules;
    std::uint64_t outline = 0;  // a hash of its methods, for the calls that a run never gets to
    bool is_wide = false;
    Status status = Status::untried;
    std::uint64_t runs = 0;
  };

  void start_over(Test& test) const {
    test.schedules = TestSchedules(totals_.preemptions);
    test.runs = 0;
  }

  Test make_test() {
    const std::size_t narrow_phase =
        16 + 2 * method_table_.methods.size() * method_table_.methods.size();
    const auto widest =
        std::min<std::uint32_t>(std::bit_width(tests_made_++ / narrow_phase), kMostExtraCalls);
    const std::uint32_t extra_calls =
        widest == 0 || random_.one_in(2) ? 0 : 1 + random_.below(widest);
    const GeneratedTest calls_to_make =
        settings_.shape ? build_basic_test(method_table_, *settings_.shape, random_)
                        : build_test(method_table_, pool_, extra_calls, random_);
    Test test{std::make_shared<const Scenario>(calls_to_make.scenario(random_.bits())),
              TestSchedules(totals_.preemptions)};
    std::size_t calls = 0;
    for (const Invocations& thread : calls_to_make.threads) {
      std::uint64_t hash = 0;
      for (const Invocation& call : thread) hash = mix(hash, call.method);
      test.outline += hash;
      calls += thread.size();
    }
    test.is_wide = calls > 2;
    return test;
  }

  /// An observer that breaks a precondition, such as one pop too many, need not cost the test.
  void handle_serial_failure(Test& test, CallTag fatal) {
    const std::vector<CallId>& observers = generated::observers_of(*test.scenario)->calls;
    const auto first = std::ranges::find(observers, fatal, tag_of);
    if (first == observers.end()) {
      test.status = Status::fails_serially;
      ++totals_.skipped;
      return;
    }
    Scenario shorter = *test.scenario;
    shorter.remove(std::span(first, observers.end()));
    test.scenario = std::make_shared<const Scenario>(std::move(shorter));
    start_over(test);
  }

  [[nodiscard]] bool has_work(const Test& test, Depth depth) const {
    if (test.status != Status::open) return false;
    if (sampler_) return depth == kShallow && test.runs < kSamplesOfATest;
    const std::uint64_t most =
        std::max(test.is_wide ? kRunsOfAWideTest : kRunsOfANarrowTest, runs_ / kLargestShare);
    if (test.runs >= most && settings_.strategy == "auto") return false;
    return test.schedules.has_run(depth);
  }

  bool close_if_done(const Test& test) {
    if (has_work(test, kShallow) || has_work(test, kDeep)) return false;
    totals_.explored +=
        test.status == Status::open && (sampler_ || test.schedules.is_covered()) ? 1 : 0;
    return true;
  }

  /// Plans a run of the oldest test that has something left at this depth.
  bool go_on(Depth depth, RunRequest& request) {
    auto& cursor = cursors_[depth];
    while (cursor != tests_.end() && !has_work(*cursor, depth)) ++cursor;
    return cursor != tests_.end() && run(*cursor, depth, request);
  }

  bool run(Test& test, Depth depth, RunRequest& request) {
    TestSchedules::Ticket ticket;
    if (sampler_) {
      sampler_->plan_run(request);
    } else {
      ticket = test.schedules.plan_run(depth, random_, request);
    }
    // These show which memory the test's threads share, which the filter must not let through.
    if (test.runs == 0 ||
        (totals_.preemptions && std::get<0>(ticket)->preemptions == 0 && !test.is_wide)) {
      request.spec.analysis_level = std::max(request.spec.analysis_level, AnalysisLevel::learn);
    }
    request.scenario = test.scenario;
    batch_.emplace_back(&test, std::move(ticket));
    ++test.runs;
    ++runs_;
    deep_runs_ += depth == kDeep ? 1 : 0;
    return true;
  }

  PlannerSettings settings_;
  MethodTable method_table_;
  PrefixPool pool_{method_table_, random_};
  std::unique_ptr<Planner> sampler_;
  std::list<Test> tests_;  // the open ones, the oldest first
  std::unordered_set<std::uint64_t> contents_;
  Generation totals_;
  std::size_t tests_made_ = 0;
  std::vector<LocationId> special_places_;
  std::array<std::size_t, 3> lessons_{};
  std::uint64_t runs_ = 0;  // without the trials
  std::uint64_t deep_runs_ = 0;
  std::uint64_t trial_runs_ = 0;

  // The batch. Its trials come first.
  std::vector<std::pair<Test*, TestSchedules::Ticket>> batch_;
  LocalAccessFilter filter_;
  bool filter_was_wrong_ = false;  // it has let a conflicting step through, and so hidden choices
  std::size_t trials_ = 0;
  std::size_t new_tests_ = 0;
  std::size_t waiting_branches_ = 0;
  std::array<std::list<Test>::iterator, 2> cursors_;
};

}  // namespace

std::unique_ptr<Planner> make_generator(const SearchState& state, const PlannerSettings& settings) {
  return std::make_unique<Generator>(state, settings);
}

}  // namespace stressmin
