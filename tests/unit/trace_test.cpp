#include "os/error.hpp"
#include "os/files.hpp"
#include "tests/fuzz/readers.hpp"
#include "tests/sandbox.hpp"
#include "trace/event_identity.hpp"
#include "trace/format/file.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using testing::contains;

const std::string& sample() {
  static const std::string bytes =
      read_file(testing::source_path("tests/samples/format1_account.bin"));
  return bytes;
}

std::string complaint_about(const std::string& bytes) {
  try {
    decode_trace(bytes, "t.bin");
  } catch (const Error& error) {
    return error.what();
  }
  return "none";
}

TEST(TraceFile, OfFormat1OpensWhole) {
  const Trace trace = decode_trace(sample(), "t.bin");
  EXPECT_EQ(trace.program.test, "account");
  EXPECT_EQ(size_of(trace.run).threads, 2U);
  EXPECT_EQ(size_of(trace.run).calls, 3U);
  EXPECT_EQ(trace.run.failure->location, "bank.hpp:32");
  EXPECT_EQ(trace.reduction->original.calls, 10'000U);
  EXPECT_EQ(trace.reduction->cause->orderings.front().steps.size(), 3U);
  EXPECT_EQ(decode_trace(encode_trace(trace), "t.bin").run.events, trace.run.events);
}

TEST(TraceFile, SaysWhatIsWrongWithIt) {
  EXPECT_TRUE(contains(complaint_about(""), "t.bin is empty"));
  EXPECT_TRUE(contains(complaint_about("\177ELF and so on"), "t.bin is not a stressmin trace"));
  EXPECT_TRUE(contains(complaint_about(sample() + "x"), "t.bin is damaged"));
  std::string newer = sample();
  newer[16] = kTraceFormatVersion + 1;
  EXPECT_TRUE(contains(complaint_about(newer), "t.bin comes from a newer stressmin"));
}

TEST(TraceFile, IsTruncatedWhereverItIsCut) {
  for (std::size_t size = 1; size < sample().size(); ++size) {
    ASSERT_TRUE(contains(complaint_about(sample().substr(0, size)), "truncated")) << size;
  }
}

TEST(TraceFile, IsDamagedWhicheverByteChanges) {
  for (std::size_t at = 20; at < sample().size(); ++at) {
    std::string bytes = sample();
    bytes[at] ^= 0x10;
    ASSERT_TRUE(contains(complaint_about(bytes), "damaged")) << at;
  }
}

TEST(TraceFile, IsDamagedIfAnIndexPointsNowhereDespiteItsChecksum) {
  Trace trace = decode_trace(sample(), "t.bin");
  trace.run.events.back().thread = 3;
  EXPECT_TRUE(contains(complaint_about(encode_trace(trace)), "damaged"));
}

Trace other_sample(const std::string& name) {
  return load_trace(testing::source_path("tests/samples/" + name));
}

TEST(TraceFile, OfFormat1KeepsEverythingInTheCurrentFormat) {
  for (const char* name :
       {"format1_account.bin", "format1_generated.bin", "format1_long_loop.bin"}) {
    const Trace old = other_sample(name);
    const Trace again = decode_trace(encode_trace(old), name);
    EXPECT_TRUE(again.run.events == old.run.events) << name;
    EXPECT_TRUE(again.run.picks == old.run.picks && again.scenario.picks == old.scenario.picks);
    EXPECT_TRUE(std::ranges::equal(again.run.calls, old.run.calls, {}, &Call::text, &Call::text));
    EXPECT_EQ(fingerprint_of(again.run), fingerprint_of(old.run));
  }
  EXPECT_EQ(other_sample("format1_long_loop.bin").run.events.size(), 200'005U);
  EXPECT_FALSE(other_sample("format1_generated.bin").run.failure->violation->orders.empty());
}

TEST(TraceFile, OfFormat2OpensWhole) {
  const Trace trace = other_sample("format2_binary.bin");
  EXPECT_TRUE(trace.program.watch.memory);
  EXPECT_EQ(trace.program.watch.functions.front(),
            (DeclaredFunction{"take", DeclaredFunction::Role::acquire, 2}));
  EXPECT_EQ(instruction_of(trace.run, trace.run.failure->call_stack), "call take");
  const Trace account = other_sample("format2_account.bin");
  EXPECT_EQ(fingerprint_of(account.run), fingerprint_of(other_sample("format1_account.bin").run));
  EXPECT_TRUE(account.scenario.picks == other_sample("format1_account.bin").scenario.picks);
}

TEST(TraceFile, OfFormat3OpensWithItsChoicesAndItsGaps) {
  const Trace trace = other_sample("format3_long.bin");
  EXPECT_FALSE(trace.run.is_whole());
  EXPECT_EQ(number_of(trace.run, trace.run.events.size()), trace.run.totals.events);
  EXPECT_EQ(trace.run.totals.preemptions, 1U);
  EXPECT_EQ(trace.run.choices.front().kind, Choice::Kind::preemption);
  const Trace again = decode_trace(encode_trace(trace), "t.bin");
  EXPECT_TRUE(again.run.choices == trace.run.choices && again.run.gaps == trace.run.gaps);
  EXPECT_EQ(other_sample("format3_stop_flag.bin").scenario.pacing.waits.size(), 1U);
}

TEST(TraceFile, OfFormat4OpensWithItsLimits) {
  const Trace trace = other_sample("format4_endless_run.bin");
  EXPECT_TRUE(trace.run.failure->is_endless_run());
  EXPECT_EQ(trace.limits.endless, 204'872U);
  EXPECT_EQ(trace.limits.stall, std::chrono::milliseconds(20));
  EXPECT_FALSE(trace.may_diverge);
  EXPECT_TRUE(other_sample("format3_long.bin").may_diverge);
}

TEST(TraceFile, ThatIsSmallMayNotExpandWithoutBound) {
  constexpr std::size_t kHeaderSize = 36;
  const std::string padded = encode_trace(other_sample("format1_long_loop.bin"));
  const std::string bare =
      padded.substr(kHeaderSize, padded.rfind("\x50\x2a\x4d\x18") - kHeaderSize);
  ASSERT_LT(bare.size(), padded.size() / 4);
  EXPECT_TRUE(contains(complaint_about(with_header(bare, kTraceFormatVersion)), "damaged"));
}

TEST(Readers, AcceptEachSampleAndSurviveAllThatTheFuzzersHaveFound) {
  for (const auto& entry :
       std::filesystem::directory_iterator(testing::source_path("tests/samples"))) {
    if (entry.path().stem() == "format1_long_loop") continue;
    EXPECT_EQ(testing::try_as_trace(read_file(entry.path())), entry.path().extension() == ".bin")
        << entry.path();
    EXPECT_EQ(testing::try_as_settings(read_file(entry.path())),
              entry.path().extension() == ".toml")
        << entry.path();
  }
  for (const auto& entry :
       std::filesystem::directory_iterator(testing::source_path("tests/fuzz/found"))) {
    EXPECT_NO_THROW(testing::try_as_trace(read_file(entry.path()))) << entry.path();
    EXPECT_NO_THROW(testing::try_as_settings(read_file(entry.path()))) << entry.path();
  }
}

// Stored traces hold these values, so they may never change.
TEST(Identities, AreThoseOfFormat1) {
  const Trace trace = decode_trace(sample(), "t.bin");
  for (const ThreadRecord& thread : std::span(trace.run.threads).subspan(1)) {
    EXPECT_EQ(child_of(ThreadKey::main, thread.spawn_number), thread.key);
  }
  EXPECT_EQ(fingerprint_of(trace.run), 0x10b726abd8dc25e0U);
}

TEST(Scenario, MergesRemovedCallsAndForgetsTheirPicks) {
  const ThreadKey thread = child_of(ThreadKey::main, 0);
  Scenario scenario{.picks = {{{{thread, 1}, true, 0}, 4, 5}, {{{thread, 3}, true, 0}, 2, 5}}};
  scenario.remove(std::vector<CallId>{{thread, 2}, {thread, 0}, {thread, 5}});
  scenario.remove(std::vector<CallId>{{thread, 1}});
  EXPECT_EQ(scenario.removed_calls, (std::vector<CallRange>{{thread, 0, 3}, {thread, 5, 6}}));
  EXPECT_FALSE(scenario.removes(CallId{thread, 3}));
  EXPECT_FALSE(scenario.removes(CallId{ThreadKey::main, 1}));
  ASSERT_EQ(scenario.picks.size(), 1U);
  EXPECT_EQ(scenario.picks[0].value, 2U);
}

Failure deadlock(std::vector<Waiter> waiters) {
  return {.kind = FailureKind::deadlock, .waiters = std::move(waiters)};
}

TEST(SameFailure, NeedsTheSameKindVarietyAndPlace) {
  const Failure crash{
      .kind = FailureKind::crash, .variety = "SIGSEGV", .message = "a", .location = "x:1"};
  EXPECT_TRUE(same_failure(crash, {FailureKind::crash, "SIGSEGV", "b", "x:1"}));
  EXPECT_FALSE(same_failure(crash, {FailureKind::crash, "SIGSEGV", "a", "x:2"}));
  EXPECT_FALSE(same_failure(crash, {FailureKind::crash, "SIGABRT", "a", "x:1"}));
  EXPECT_FALSE(same_failure(crash, {FailureKind::exit, "SIGSEGV", "a", "x:1"}));
}

TEST(SameFailure, LetsADeadlockLoseBystandersButNotItsCycle) {
  const Waiter first{.thread = 1, .holder = 2, .location = "x:1"};
  const Waiter second{.thread = 2, .holder = 1, .location = "x:2"};
  const Waiter bystander{.thread = 3, .holder = 1, .location = "x:3"};
  const Failure original = deadlock({first, second, bystander});
  EXPECT_TRUE(same_failure(original, deadlock({first, second})));
  EXPECT_FALSE(same_failure(original, deadlock({first})));
  EXPECT_FALSE(
      same_failure(original, deadlock({first, {.thread = 2, .holder = 1, .location = "x:3"}})));
}

}  // namespace
}  // namespace stressmin
