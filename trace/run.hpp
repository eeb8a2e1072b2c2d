#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/choice.hpp"
#include "trace/detector_report.hpp"
#include "trace/event.hpp"
#include "trace/failure.hpp"

namespace stressmin {

struct ThreadRecord {
  ThreadKey key = ThreadKey::main;
  ThreadIndex parent = kNone;
  std::uint32_t spawn_number = 0;
  /// A thread of `stress` has the key of the first thread of that `stress`, and its role.
  ThreadKey team = ThreadKey::main;
  std::uint32_t role = kNone;
};

/// When a call is made. Trace files store these numbers.
enum class Phase : std::uint8_t {
  concurrent,
  prefix,     // before the threads start
  observing,  // after they have ended
};

struct Call {
  CallId id;
  ThreadIndex thread = kMainThread;  // the thread that ran it
  /// A call of a `stress` body has these as its thread does. Only these calls can be moved.
  ThreadKey team = ThreadKey::main;
  std::uint32_t role = kNone;
  Phase phase = Phase::concurrent;
  std::string text;  // "deposit(2)"
};

struct Pick {
  PickId id;
  std::uint32_t value = 0;
  std::uint32_t bound = 0;  // 0 for a result of rand(), which is kept but never lowered

  bool operator==(const Pick&) const = default;
};

/// A number that a test lets the user, or `stressmin tune`, choose.
struct Declaration {
  std::string name;
  int least = 0;
  int most = 0;
};

/// An executable or a shared library.
struct Module {
  std::string path;
  std::uint64_t bias = 0;  // run-time address minus address in the file
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool system = false;   // the C or C++ run-time library, or stressmin's
  bool foreign = false;  // any other library that was built without stressmin; not stored
  /// Its thread-locals begin so far below a thread's pointer, if they have a fixed place; not
  /// stored.
  std::uint64_t storage_below = 0;
  std::string build_id;  // filled in when a trace is made, except for system libraries
};

struct CodeAddress {
  std::uint32_t module = 0;
  std::uint64_t offset = 0;
};

struct SourceLine {
  std::string function;
  std::string file;  // empty without debug information
  std::uint32_t line = 0;
  CodeAddress code;
  std::string instruction;        // where a binary has no debug information
  bool is_allocator = false;      // The function gets memory for its callers; not stored.
  bool is_handed_a_lock = false;  // It has a parameter such as a `std::unique_lock&`; not stored.
  std::string linkage_name;       // of the function, if the debug information has it; not stored
};

/// Where an event happened.
struct CallStack {
  StackHash stack_hash = StackHash::any;
  std::vector<CodeAddress> frames;  // innermost first
  /// The user's part of `frames`, inlined ones included, innermost first. Filled on demand.
  std::vector<SourceLine> source;

  /// The frames of the standard library's headers that lie inside all of those.
  std::vector<SourceLine> library;
};

/// A stretch of memory whose origin the run saw.
struct Region {
  enum class Kind : std::uint8_t { named, heap, stack, thread_storage, frame };

  Kind kind = Kind::named;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint32_t since = 0;  // the first event for which it holds
  ThreadIndex thread = kNone;
  CallStackIndex call_stack = kNone;
  std::uint32_t depth = 0;  // of a frame, in the stack of `call_stack`
  std::string name;
  std::uint64_t frame_pointer = 0;  // what that register holds in a frame, or 0 if it is not known
};

/// What to call an address in a report, from event `since` on.
struct ObjectName {
  std::uint64_t address = 0;
  std::uint32_t since = 0;
  std::string name;
  std::uint32_t origin = kNone;  // an index into Run::origins
  std::string
      whole;  // the name of the heap object that begins at the address: "Node#2", or "*account"
};

/// What stands in Run::output for the beginning of a long output.
inline constexpr std::string_view kLostOutput = "[...]";

/// Events of a long run that were not kept.
struct Gap {
  std::uint32_t before = 0;  // an index into the kept events, or their number
  std::uint64_t events = 0;

  bool operator==(const Gap&) const = default;
};

/// What is counted of every step, whether or not its event is kept.
struct Totals {
  std::uint64_t events = 0;
  std::uint64_t calls = 0;
  std::uint64_t preemptions = 0;
  std::uint64_t switches = 0;
  std::uint64_t digest = 0;  // a running hash of the steps
  std::uint64_t weak_choices = 0;

  bool operator==(const Totals&) const = default;
};

/// The time that has passed while a thread could have run, because it was held through the sleeps
/// or timeouts of others.
struct Stall {
  /// Returns the length, rounded up to two significant digits.
  [[nodiscard]] std::chrono::nanoseconds rounded() const {
    std::chrono::nanoseconds unit{1};
    while (length > 100 * unit) unit *= 10;
    return (length + unit - std::chrono::nanoseconds(1)) / unit * unit;
  }

  std::chrono::nanoseconds length{};
  // These two are of the longest wait that was outlasted.
  ThreadIndex thread = kNone;  // that was held
  std::uint64_t step = 0;      // the number of the event that ends the wait
};

/// A time when a thread that could have gone on was left, by the numbers of events in the whole
/// run.
struct Interruption {
  static constexpr std::uint64_t kNeverResumed = UINT64_MAX;
  /// A run lists only its first so many.
  static constexpr std::size_t kMostListed = 32;

  std::uint64_t taken_over_at = 0;
  std::uint64_t resumed_at = kNeverResumed;
};

/// How often the threads of a run have come to one place, and at which steps.
struct Visits {
  std::uint64_t count = 0;
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

/// Everything that was recorded about one execution of a test. Of a long one, only some spans of
/// events are kept, with their calls and picks. Its choices are all that a replay needs.
struct Run {
  [[nodiscard]] bool is_whole() const { return gaps.empty(); }

  std::vector<ThreadRecord> threads;
  std::vector<Call> calls;
  std::vector<Pick> picks;
  std::vector<Event> events;
  std::vector<std::string> labels;
  std::vector<Module> modules;
  std::vector<CallStack> call_stacks;
  std::vector<Region> regions;       // the raw material of `objects`; not stored
  std::vector<ObjectName> objects;   // sorted by address, then by `since`
  std::vector<std::string> origins;  // "heap1: 24 bytes allocated at queue.hpp:12"
  std::optional<Failure> failure;
  std::string output;
  std::vector<DetectorReport> detector_reports;  // if the detectors were on; not stored
  std::vector<Declaration> declarations;         // not stored
  std::vector<Gap> gaps;
  Totals totals;
  Stall stall;
  std::vector<Choice> choices;
  std::vector<Interruption> interruptions;
  std::vector<Visits> visits;  // of each place that its plan counts; not stored
  std::vector<std::string>
      thread_names;  // that the test has given; it may be shorter than `threads`
};

/// A schedule with no more preemptions than this can be read, and each of them matters.
inline constexpr std::uint64_t kFewPreemptions = 3;

struct RunSize {
  std::uint64_t threads = 0;  // without the main thread
  std::uint64_t calls = 0;
  std::uint64_t preemptions = 0;
  std::uint64_t events = 0;
  std::uint64_t weak_choices = 0;

  bool operator==(const RunSize&) const = default;
};

RunSize size_of(const Run& run);

/// Returns the totals of a run that has all of its events, without the digest.
Totals count_events(const Run& run);

/// Returns the position in the whole run of one of the kept events, from 0.
std::uint64_t number_of(const Run& run, std::size_t event);

/// Returns the index of the kept event with that position, or kNone.
std::uint32_t event_numbered(const Run& run, std::uint64_t number);

/// Returns whether the thread of the event before this one was preempted, or was left at a yield.
bool interrupts(const Run& run, std::size_t event);

/// Returns the thread with this identity, or kNone.
ThreadIndex index_of(const Run& run, ThreadKey key);

StackHash stack_hash_of(const Run& run, const Event& event);
CallTag call_tag_of(const Run& run, const Event& event);

/// Returns text such as "transfer", for the call "a.transfer(b, 200)" of a generated test or
/// "transfer(0, 1)" of another.
std::string_view method_of(const Run& run, CallIndex call);

/// Returns the race at which a run that has just been recorded has failed.
const DetectorReport& failing_race_of(const Run& run);

}  // namespace stressmin
