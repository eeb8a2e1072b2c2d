// The traces that earlier releases have stored, on their programs as they are built today.

#include <functional>
#include <regex>

#include "tests/sandbox.hpp"
#include "trace/format/file.hpp"

namespace stressmin::testing {
namespace {

struct Sample {
  std::string name;
  std::string program;  // a source file, or else a path in the build
  Words flags;
};

void PrintTo(const Sample& each, std::ostream* out) { *out << each.name; }

class StoredTrace : public Sandbox, public ::testing::WithParamInterface<Sample> {};

TEST_P(StoredTrace, GivesItsFailureOnTheRebuiltProgram) {
  const auto& [name, program, flags] = GetParam();
  const std::string trace = source_path("tests/samples/" + name + ".bin");
  const bool is_source = std::filesystem::path(program).has_extension();
  if (is_source) build(program, flags);
  const Result stored = run({"stressmin", "show", trace, "--json"});
  const Result now = run({"stressmin", "replay", trace, "--json", "--program",
                          is_source ? "./test" : build_path(program)});
  EXPECT_EQ(now.status, 1) << now;
  // The lines of the programs have moved since, and so all but the numbers is compared.
  const auto message_of = [](const Result& result) {
    const std::string message = result.text("/failure/message");
    return std::regex_replace(message, std::regex(R"(\w+\+0x\w+|\d+)"), "#");
  };
  EXPECT_EQ(message_of(now), message_of(stored));
  for (const char* field : {"/failure/kind", "/threads", "/calls", "/memory"})
    EXPECT_EQ(now.text(field), stored.text(field)) << field;
}

const std::vector<Sample> kSamples = {
    {"format1_account", "examples/account"},
    {"format1_airline_tickets", "examples/airline_tickets"},
    {"format1_generated", "examples/object_pool"},
    {"format1_lock_order", "tests/programs/fail/lock_order.c"},
    {"format1_long_loop", "tests/fixtures/long_loop.c"},
    {"format1_mutual_spin", "tests/programs/fail/mutual_spin.c"},
    {"format1_stripped", "tests/programs/fail/null_after_check.c", {"-s"}},
    {"format1_use_after_free", "tests/programs/fail/use_after_free.c"},
    {"format2_account", "examples/account"},
    {"format2_binary", "tests/plain_primitives"},
    {"format3_short", "tests/programs/fail/lost_update.c"},
    {"format3_long", "bench/bench_fixed_total"},
    {"format3_stop_flag", "bench/bench_stop_flag"},
    {"format3_weak", "bench/bench_weak_memory"},
    {"format4_checked", "tests/programs/fail/notify_without_mutex.cpp"},
    {"format4_stall", "tests/programs/fail/sleep_as_synchronization.c"},
};

INSTANTIATE_TEST_SUITE_P(, StoredTrace, ::testing::ValuesIn(kSamples),
                         [](const auto& each) { return each.param.name; });

/// Its trace is of ./test, but has lost its choices.
class TraceThatDiverges : public Sandbox {
 protected:
  Result replay(const std::function<void(Trace&)>& change) {
    build("tests/programs/fail/lost_update.c");
    shell("stressmin run ./test --runs 1000");
    Trace trace = load_trace(directory_ / "trace.min.bin");
    trace.run.choices.clear();
    change(trace);
    save_trace(trace, directory_ / "changed.bin");
    return shell("stressmin replay changed.bin");
  }
};

TEST_F(TraceThatDiverges, IsAnError) {
  EXPECT_TRUE(refuses(replay([](Trace& /*trace*/) {}), "the replay diverged"));
}

TEST_F(TraceThatDiverges, IsRetestedIfItMay) {
  const Result result = replay([](Trace& trace) { trace.may_diverge = true; });
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_TRUE(contains(result.err, "does not replay event for event"));
  EXPECT_TRUE(contains(result.out, "counter == expected"));
}

TEST_F(TraceThatDiverges, IsNeverTakenForFixedOnTheSameProgram) {
  const Result result = replay([](Trace& trace) {
    trace.may_diverge = true;
    trace.run.failure->kind = FailureKind::crash;
  });
  EXPECT_TRUE(refuses(result, "the replay diverged"));
}

}  // namespace
}  // namespace stressmin::testing
