#include <fmt/format.h>

#include "os/files.hpp"
#include "tests/sandbox.hpp"
#include "tests/weak/litmus.hpp"

namespace stressmin::testing {
namespace {

std::string statement_for(const LitmusOperation& operation) {
  const std::string order = fmt::format("std::memory_order_{}", name_of(operation.order));
  const char at = operation.location;
  switch (operation.kind) {
    case 'F': return fmt::format("std::atomic_thread_fence({});", order);
    case 'W': return fmt::format("{}.store({}, {});", at, operation.value, order);
    case 'R': return fmt::format("r{} = {}.load({});", operation.result, at, order);
    case 'X':
      return fmt::format("r{} = {}.exchange({}, {});", operation.result, at, operation.value,
                         order);
    default:
      return fmt::format(
          "r{0} = {1}; {2}.compare_exchange_strong(r{0}, {3}, {4}, std::memory_order_{5});",
          operation.result, operation.expected, at, operation.value, order,
          name_of(operation.failure_order));
  }
}

/// Returns a program with a test for each row, which fails if it has the row's outcome.
std::string program_for(const std::vector<Words>& rows) {
  std::string text = R"(#include <pthread.h>
#include <atomic>
#include <stressmin/stressmin.hpp>
std::atomic<int> k, s, w, x, y, z;
int r0, r1, r2, r3;
pthread_t threads[4];
)";
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Litmus litmus(rows[row][1]);
    text += fmt::format("STRESS_TEST(row{}) {{\n", row);
    for (std::size_t thread = 0; thread < litmus.threads.size(); ++thread) {
      text += fmt::format("pthread_create(&threads[{}], nullptr, [](void*) -> void* {{\n", thread);
      for (const LitmusOperation& operation : litmus.threads[thread])
        text += statement_for(operation) + '\n';
      text += "return nullptr; }, nullptr);\n";
    }
    text += fmt::format(
        "for (int i = 0; i < {}; ++i) pthread_join(threads[i], nullptr);\nSTRESS_CHECK(!(true",
        litmus.threads.size());
    for (std::string& term : split_at(rows[row][2], ' '))
      text += " && " + term.insert(term.find('='), "=");
    text += "));\n}\n";
  }
  return text;
}

class WeakMemory : public Sandbox {
 protected:
  void build_text(const std::string& name, const std::string& text, const std::string& flags = "") {
    write(name, text);
    const Result built = shell("stressmin-c++ -std=c++20 -O1 -o test " + name + ' ' + flags);
    ASSERT_EQ(built.status, 0) << built;
  }
};

TEST_F(WeakMemory, ReachesJustTheOutcomesOfTheLitmusTable) {
  std::vector<Words> rows = rows_of(read_file(source_path("tests/weak/litmus.tsv")));
  const Words columns = rows.front();
  rows.erase(rows.begin());
  build_text("litmus.cpp", program_for(rows));
  for (const auto& [memory, column] : {std::pair("c++", "insert"), {"x86", "tso"}}) {
    for (const char* search : {"--runs 2000", "--strategy dfs --preemptions 1 --runs 1e6",
                               "--strategy dpor --runs 1e6"}) {
      const Result result = shell(fmt::format(
          "stressmin record ./test --keep-going --json --memory {} {}", memory, search));
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto says_yes = [&](const char* name) {
          return rows[row][std::ranges::find(columns, name) - columns.begin()] == "yes";
        };
        const std::string test = fmt::format("/tests/{}/", row);
        SCOPED_TRACE(fmt::format("{} under {} with {}", rows[row][0], memory, search));
        const bool has_failed = result.text(test + "outcome") == "fail";
        EXPECT_EQ(has_failed, says_yes(column));
        if (has_failed) {
          EXPECT_EQ(result.text(test + "memory"), says_yes("tso") ? "x86" : "c++");
        }
      }
    }
  }
}

class WeakStructure : public WeakMemory, public ::testing::WithParamInterface<const char*> {};

TEST_P(WeakStructure, IsFoundShrunkAndFixedAndItsTwinPasses) {
  const std::string source = fmt::format("bench/weak_memory/{}.cpp", GetParam());
  const std::string fixed = build_path("bench/bench_weak_memory_fixed");
  for (int seed = 1; seed <= last_seed(); ++seed) {
    const Result result =
        run({"stressmin", "run", build_path("bench/bench_weak_memory"), "--test", GetParam(),
             "--runs", "1000", "--seed", std::to_string(seed), "--json"});
    ASSERT_EQ(result.status, 1) << result;
    EXPECT_NE(result.text("/memory"), "sc");
    EXPECT_LE(result.number("/weak_choices"), 2);
    EXPECT_EQ(Words{result.text("/fix/0/location")}, lines_marked(source, "fix")) << result;
    EXPECT_EQ(result.text("/fix/0/change") + ' ' + result.text("/fix/0/to"),
              comment_in(read_file(source_path(source)), "needs"));
    EXPECT_FALSE(result.has("/fix/1"));
    EXPECT_EQ(run({"stressmin", "replay", "trace.min.bin"}).status, 1);
    EXPECT_EQ(run({"stressmin", "replay", "trace.min.bin", "--program", fixed}).status, 0);
  }
  EXPECT_EQ(run({"stressmin", "record", fixed, "--test", GetParam(), "--runs", "10000", "--fail-on",
                 "race"})
                .status,
            0);
}

INSTANTIATE_TEST_SUITE_P(All, WeakStructure,
                         ::testing::Values("chase_lev", "event_count", "hazard_pointers",
                                           "michael_scott", "peterson", "ring", "seqlock"),
                         [](const auto& each) { return std::string(each.param); });

/// The second thread checks `data` once RECEIVE says that the first has got past SEND.
std::string message_passing(const std::string& declarations, const std::string& send,
                            const std::string& receive) {
  return fmt::format(R"(#include <atomic>
#include <cassert>
#include <mutex>
#include <thread>
std::atomic<int> data, flag; {}
int main() {{
  std::jthread sender([] {{
    data.store(42, std::memory_order_relaxed);
    {}; }});
  std::jthread receiver([] {{
    if ({})
      assert(data.load(std::memory_order_relaxed) == 42); }});
}})",
                     declarations, send, receive);
}

TEST_F(WeakMemory, ReportHasTheStaleValueTheMissedStoreAndBothHalvesOfTheFix) {
  build_text(
      "m.cpp",
      message_passing(
          "std::mutex unrelated;", "flag.store(1, std::memory_order_relaxed)",
          "flag.load(std::memory_order_relaxed) && (unrelated.lock(), unrelated.unlock(), true)"));
  const Result result = run({"stressmin", "run", "./test", "--runs", "1000"});
  for (const char* part : {"0 preemptions, 1 weak choice", "data 0 (stale)",
                           "thread 2's relaxed load of data (m.cpp:12) reads the stale 0, and",
                           "misses thread 1's relaxed store of 42 (m.cpp:8). C++ allows it",
                           "make the store of flag at m.cpp:9 in main release",
                           "make the load of flag at m.cpp:11 in main acquire"})
    EXPECT_TRUE(contains(result.out, part));
  for (const char* memory : {"x86", "sc"})
    EXPECT_EQ(run({"stressmin", "record", "./test", "--runs", "1000", "--memory", memory}).status,
              0);
}

TEST_F(WeakMemory, StaleLoadThatRepeatsIsToldOnce) {
  build_text("m.cpp", R"(#include <atomic>
#include <cassert>
#include <thread>
std::atomic<int> data, flag;
int main() {
  std::jthread sender([] {
    data.store(1, std::memory_order_relaxed);
    flag.store(1, std::memory_order_relaxed); });
  if (flag.load(std::memory_order_relaxed) == 0) return 0;
  int seen = 0;
  for (int i = 0; i < 2; ++i) seen += data.load(std::memory_order_relaxed);
  assert(seen > 0);
})");
  const Result result = run({"stressmin", "run", "./test", "--runs", "1000"});
  EXPECT_TRUE(contains(result.out, "store of 1 (m.cpp:7), 2 times. C++ allows it"));
}

TEST_F(WeakMemory, FailureThatAnInterleavingCanShowIsReportedAsThat) {
  build_text("m.cpp", message_passing("", "flag.store(1, std::memory_order_relaxed)", "true"));
  for (int seed = 1; seed <= 8; ++seed) {
    const Result result =
        run({"stressmin", "record", "./test", "--seed", std::to_string(seed), "--json"});
    EXPECT_EQ(result.text("/memory"), "sc");
    EXPECT_EQ(result.number("/weak_choices"), 0);
  }
}

TEST_F(WeakMemory, EarlyRaceOfALongTestIsJudgedByFewRuns) {
  build_text("m.cpp", R"(#include <atomic>
#include <thread>
int message, copy;
std::atomic<bool> is_ready;
std::atomic<int> work;
int main() {
  std::thread reader([] {
    while (!is_ready.load(std::memory_order_acquire)) {}
    copy = message;
    for (int i = 0; i < 100'000; ++i) ++work;
  });
  message = 1;
  is_ready.store(true, std::memory_order_relaxed);
  reader.join();
})");
  const Result result = run({"stressmin", "record", "./test", "--runs", "10", "--json"});
  EXPECT_EQ(result.text("/failure/kind"), "race") << result;
  EXPECT_LT(result.number("/runs"), 200);
}

TEST_F(WeakMemory, VolatileFlagIsReportedOnlyAsARace) {
  build_text("m.cpp", message_passing("volatile bool is_ready;", "is_ready = true", "is_ready"));
  const Result result = run({"stressmin", "record", "./test", "--runs", "2000", "--json"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.text("/races/0/events/0/object"), "is_ready");
  EXPECT_TRUE(contains(result.err, "also communicate through a data race"));
}

TEST_F(WeakMemory, LibraryWithoutHooksKeepsMemorySequentiallyConsistentAndIsNamed) {
  write("flag.c",
        "int flag; void send_flag(void) { __atomic_store_n(&flag, 1, __ATOMIC_RELEASE); }\n"
        "int has_flag(void) { return __atomic_load_n(&flag, __ATOMIC_ACQUIRE); }");
  ASSERT_EQ(shell("cc -shared -fPIC -Dflag=hidden flag.c -o libflag.so").status, 0);
  build_text("m.cpp",
             message_passing("extern \"C\" void send_flag(); extern \"C\" int has_flag();",
                             "send_flag()", "has_flag()"),
             "./libflag.so");
  const Result result = run({"stressmin", "record", "./test", "--runs", "2000"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_TRUE(contains(result.err, "memory is sequentially consistent"));
}

}  // namespace
}  // namespace stressmin::testing
