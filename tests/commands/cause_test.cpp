// What the report says of a failure: its checked cause, its calls, and the names of its objects.
// Each program is tried with one seed, or with as many as STRESSMIN_SEEDS says.

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Cause : public Sandbox {
 protected:
  void prepare(const std::string& name, const Words& flags = {}) {
    source_ = "tests/programs/cause/" + name;
    build(source_, flags);
  }

  /// Shows `check` the JSON and the text report of `stressmin run ./test` with each seed.
  void run_each_seed(const std::function<void(const Result&, const std::string&)>& check) {
    for (int seed = 1; seed <= last_seed(); ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      const Result result = shell("rm -f *.bin; stressmin run ./test --runs 20000 --json --seed " +
                                  std::to_string(seed));
      ASSERT_EQ(result.status, 1) << result;
      check(result, shell("stressmin show trace.min.bin").out);
    }
  }

  std::string source_;
};

struct Expected {
  std::string name;
  Words texts;  // that the report has
};

void PrintTo(const Expected& each, std::ostream* out) { *out << each.name; }

class CauseOf : public Cause, public ::testing::WithParamInterface<Expected> {};

TEST_P(CauseOf, IsVerifiedAndAllOfItIsInAShortReport) {
  prepare(GetParam().name, {"-Wno-unknown-attributes"});
  run_each_seed([&](const Result& result, const std::string& report) {
    EXPECT_TRUE(names_critical_lines(result, source_));
    for (const std::string& text : GetParam().texts) EXPECT_TRUE(contains(report, text));
    EXPECT_LE(std::ranges::count(report, '\n'), 50) << report;
    EXPECT_EQ(result.number("/cause_check/failures"), 0);
    EXPECT_GE(result.number("/cause_check/control_failures"), 10) << result;
    long preemptions = 0;
    for (std::size_t at = 0; (at = report.find("-- preempted --", at)) != std::string::npos; ++at)
      ++preemptions;
    EXPECT_EQ(preemptions, result.number("/preemptions")) << report;
    std::size_t marked_rows = 0;
    for (std::size_t at = 0; (at = report.find(" > ", at)) != std::string::npos; ++at)
      ++marked_rows;
    EXPECT_EQ(marked_rows, nlohmann::json::parse(result.text("/critical")).size()) << report;
  });
}

const std::vector<Expected> kExpected = {
    {"aligned_locals.cpp", {"Lost update.", "state.mutex", "write of state.count"}},
    {"barrier_reused_too_early.cpp",
     {"Barrier::wait is entered again while barrier.open is still set"}},
    {"dead_stack_event.cpp", {"Event::set"}},
    {"destroyed_condition.c", {"destroyed_condition.c:12: ", "destroys changed"}},
    {"drained_counter.cpp", {"Lost update.", "both inside consume"}},
    {"late_reply.c", {"load of reply", "store of reply"}},
    {"lock_as_a_parameter.cpp", {"Ledger::add_later reads ledger.total_", "without ledger.mutex_"}},
    {"lock_behind_pointer.cpp",
     {"does not notify gate.opened", "lock   gate.lock", "with the waiter woken there"}},
    {"misleading_names.c",
     {"at misleading_names.c:12 waits", "at misleading_names.c:18 waits",
      "locked at misleading_names.c:24"}},
    {"missed_cancel.cpp", {"serve", "update of jobs", "falls between"}},
    {"object_in_an_arena.cpp", {"store of client->uses"}},
    {"shared_vector.cpp",
     {"write of results (", "both inside std::vector::push_back (stl_vector.h:"}},
    {"skipped_drain.cpp", {"drain finds waiting (skipped_drain.cpp:29) still set by thread"}},
    {"stop_flag.cpp",
     {"Lost wake-up.", "without mutex", "the last notify_all was the main thread's"}},
    {"thread_local_counter.cpp", {"update of stats.pending", "stats: a thread-local of thread 1"}},
    {"unlocked_methods.cpp", {"Account.balance", "with no lock", "with a lock there"}},
    {"waits_for_callback.cpp", {"Cycle of waits. Acceptor::disable waits on loop.left_handler"}},
    {"wrapped_locks.c",
     {"Lock-order cycle.", "(writer)", "(compactor)",
      "holds table->index_lock, locked at wrapped_locks.c:25",
      "allocated by the main thread at wrapped_locks.c:45"}},
    {"wrapped_wait.cpp",
     {"service->stop_requested.changed", "from Service::run", "from Service::stop",
      "Service::clear()"}},
};

INSTANTIATE_TEST_SUITE_P(, CauseOf, ::testing::ValuesIn(kExpected), [](const auto& each) {
  return each.param.name.substr(0, each.param.name.find('.'));
});

TEST_F(Cause, ReductionThatIsStoppedEarlyStillHasItsFacts) {
  prepare("drained_counter.cpp");
  ASSERT_EQ(shell("stressmin record ./test --runs 20000").status, 1);
  const Result result = shell("stressmin minimize trace.bin --runs 1 --json");
  EXPECT_TRUE(contains(result.text("/cause"), "Lost update. In this run,"));
  EXPECT_EQ(result.text("/cause_verified"), "false");
  EXPECT_FALSE(result.has("/cause_check"));
}

TEST_F(Cause, ReturnedFrameFailsAtItsUse) {
  prepare("dead_stack_event.cpp");
  run_each_seed([](const Result& result, const std::string& report) {
    const std::string kind = result.text("/failure/kind");
    EXPECT_TRUE(kind == "memory" || kind == "misuse") << result;
    EXPECT_TRUE(contains(report, "Event::set()"));
  });
  prepare("dead_stack_event.cpp", {"-DFIXED"});
  EXPECT_EQ(shell("stressmin record ./test --runs 1000").status, 0);
}

TEST_F(Cause, RacesOfOneMissingOrderingAreOneReport) {
  prepare("race_flood.cpp");
  for (int seed = 1; seed <= last_seed(); ++seed) {
    const Result result =
        shell("stressmin record ./test --runs 50 --json --seed " + std::to_string(seed));
    EXPECT_TRUE(result.has("/races/0/related/6") && !result.has("/races/1")) << result;
  }
}

TEST_F(Cause, DifferentDeadlocksStayApart) {
  prepare("two_deadlocks.cpp");
  for (int seed = 1; seed <= last_seed(); ++seed) {
    const Result result =
        shell("rm -f *.bin; stressmin record ./test --keep-going --runs 2000 --json --seed " +
              std::to_string(seed));
    EXPECT_TRUE(result.has("/failures/1") && !result.has("/failures/2")) << result;
    EXPECT_TRUE(result.has("/clusters/1")) << result;
  }
}

TEST_F(Cause, NamesLocalsAndLinesBehindAFuture) {
  write("sum.cpp", R"(#include <atomic>
    #include <cassert>
    #include <future>
    int main() {
      std::atomic<int> sum = 0;
      const auto add = [&] { sum = sum + 1; };
      auto first = std::async(std::launch::async, add), second = std::async(std::launch::async, add);
      first.wait();
      second.wait();
      assert(sum == 2);
    })");
  const Result result = shell("stressmin-c++ -O1 sum.cpp -o test && stressmin run ./test --json");
  EXPECT_TRUE(contains(result.text("/cause"), "store of sum (sum.cpp:6)"));
  EXPECT_TRUE(contains(shell("stressmin show trace.min.bin --format events | grep join").out,
                       "thread 1\tsum.cpp:8"));
}

/// Both units describe the header's inline functions, and only one its class.
TEST_F(Cause, NamesWhatSeveralUnitsShare) {
  write("tally.hpp", R"(#include <atomic>
    struct Tally {
      virtual ~Tally();
      void add() { set(hits + 1); }
      [[gnu::always_inline]] void set(int value) { hits = value; }
      std::atomic<int> hits = 0;
    };
    void add_twice(Tally& tally);)");
  write("tally.cpp", R"(#include <thread>
    #include "tally.hpp"
    Tally::~Tally() = default;
    void add_twice(Tally& tally) {
      std::thread other(&Tally::add, &tally);
      tally.add();
      other.join();
    })");
  write("main.cpp", R"(#include <cassert>
    #include <memory>
    #include "tally.hpp"
    int main() {
      const auto tally = std::make_shared<Tally>();
      add_twice(*tally);
      tally->add();
      assert(tally->hits == 3);
    })");
  for (const std::string units : {"main.cpp tally.cpp", "tally.cpp main.cpp"}) {
    const Result result = shell("rm -f *.bin; stressmin-c++ -O0 " + units +
                                " -o test && stressmin run ./test --json");
    EXPECT_TRUE(contains(result.text("/cause"), "Tally.hits (tally.hpp:"));
    EXPECT_TRUE(contains(result.text("/cause"), "both inside Tally::add (tally.hpp:4)"));
  }
}

/// The parameter is a command that builds ./test from $SOURCE.
class DebugInformation : public Sandbox,
                         public ::testing::WithParamInterface<std::pair<std::string, std::string>> {
};

TEST_P(DebugInformation, GivesLinesFunctionsAndMembers) {
  environment_["SOURCE"] = source_path("tests/programs/cause/wrapped_locks.c");
  const Result built = shell(GetParam().second);
  ASSERT_EQ(built.status, 0) << built;
  const Result result = shell("stressmin run ./test --runs 2000 --json");
  EXPECT_TRUE(names_critical_lines(result, "tests/programs/cause/wrapped_locks.c"));
  EXPECT_TRUE(
      contains(result.text("/cause"), "table->data_lock (wrapped_locks.c:26), both inside insert"));
}

INSTANTIATE_TEST_SUITE_P(
    , DebugInformation,
    ::testing::Values(
        std::pair(
            "split_by_gcc",
            R"(stressmin-cc -O2 -gsplit-dwarf -c "$SOURCE" -o a.o && stressmin-cc a.o -o test)"),
        std::pair(
            "split_by_clang",
            R"(export STRESSMIN_CC=clang; stressmin-cc -O2 -gsplit-dwarf -c "$SOURCE" -o a.o && stressmin-cc a.o -o test)"),
        std::pair("compressed", R"(stressmin-cc -O2 -gz "$SOURCE" -o test)"),
        std::pair(
            "in_a_separate_file",
            R"(stressmin-cc -O2 "$SOURCE" -o test && objcopy --only-keep-debug test test.debug && )"
            "objcopy --strip-all --add-gnu-debuglink=test.debug test")),
    [](const auto& each) { return each.param.first; });

}  // namespace
}  // namespace stressmin::testing
