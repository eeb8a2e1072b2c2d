// The trace file. docs/trace-format.md describes the layout.

#include "trace/format/file.hpp"

#include <algorithm>
#include <array>
#include <ostream>

#include "os/error.hpp"
#include "os/files.hpp"
#include "trace/consistency.hpp"
#include "trace/format/checked_input_archive.hpp"
#include "trace/format/migration.hpp"

namespace stressmin {
namespace {

using Output = cereal::PortableBinaryOutputArchive;

std::uint64_t version_of(const Output& /*archive*/) { return kTraceFormatVersion; }
std::uint64_t version_of(const CheckedInputArchive& archive) { return archive.version; }

/// Long tables go field by field, since like values side by side compress far better. Each of the
/// `columns` is called with the archive and each row in turn.
template <class Row>
void serialize_columns(Output& archive, std::vector<Row>& rows, auto... columns) {
  archive(cereal::make_size_tag(static_cast<cereal::size_type>(rows.size())));
  (std::ranges::for_each(rows, [&](Row& row) { columns(archive, row); }), ...);
}

template <class Row>
void serialize_columns(CheckedInputArchive& archive, std::vector<Row>& rows, auto... columns) {
  const std::uint64_t count = archive.read_length();
  constexpr std::uint64_t kMostEventsOfFormat2 = 30'000'001;
  if (count > kMostEventsOfFormat2 && std::is_same_v<Row, Event>) throw Unpacker::Damaged();
  if (count > archive.source.room() / (sizeof(Row) / 4)) throw Unpacker::TooLarge();
  rows.resize(archive.skims ? 1 : count);
  const auto read = [&](auto& column) {
    for (std::size_t i = 0; i < count; ++i) column(archive, rows[archive.skims ? 0 : i]);
  };
  (read(columns), ...);
}

template <auto... Path>
constexpr auto kField = [](auto& archive, auto& row) { archive((row.*....*Path)); };

/// Stores an event's call as what is nearly always so: none, its thread's last, or the next new
/// one.
class CallColumn {
 public:
  void operator()(auto& archive, Event& event) {
    if (version_of(archive) == 1) return static_cast<void>(archive(event.call));
    CallIndex& last = last_of_thread_[event.thread % last_of_thread_.size()];
    const std::array<CallIndex, 3> usual = {kNone, last, next_};
    auto choice = static_cast<std::uint8_t>(std::ranges::find(usual, event.call) - usual.begin());
    archive(choice);
    if (choice < usual.size()) {
      event.call = usual[choice];
    } else {
      archive(event.call);
    }
    if (event.call == next_) ++next_;
    last = event.call;
  }

 private:
  std::vector<CallIndex> last_of_thread_ = std::vector<CallIndex>(kMaxLiveThreads);
  CallIndex next_ = 0;
};

void serialize_events(auto& archive, std::vector<Event>& events) {
  serialize_columns(archive, events, kField<&Event::thread>, CallColumn(),
                    kField<&Event::call_stack>, kField<&Event::kind>, kField<&Event::size>,
                    kField<&Event::flags>, kField<&Event::address>, kField<&Event::value>,
                    [](auto& each, Event& event) {
                      if (version_of(each) >= 3) each(event.lag_and_order);
                    });
}

void serialize_picks(auto& archive, std::vector<Pick>& picks) {
  if (version_of(archive) == 1) return static_cast<void>(archive(picks));
  serialize_columns(archive, picks, kField<&Pick::id, &PickId::call, &CallId::thread>,
                    kField<&Pick::id, &PickId::call, &CallId::iteration>,
                    kField<&Pick::id, &PickId::inside_call>, kField<&Pick::id, &PickId::draw>,
                    kField<&Pick::value>, kField<&Pick::bound>);
}

void serialize_calls(auto& archive, std::vector<Call>& calls) {
  if (version_of(archive) == 1) return static_cast<void>(archive(calls));
  serialize_columns(archive, calls, kField<&Call::id, &CallId::thread>,
                    kField<&Call::id, &CallId::iteration>, kField<&Call::thread>,
                    kField<&Call::team>, kField<&Call::role>, kField<&Call::phase>,
                    kField<&Call::text>);
}

/// What format 3 has added to a run.
void serialize_schedule(auto& archive, Run& run) {
  Totals& totals = run.totals;
  archive(run.gaps, totals.events, totals.calls, totals.preemptions, totals.switches, totals.digest,
          totals.weak_choices);
  if (bool was_of_an_older_format = false; version_of(archive) == 3)
    archive(was_of_an_older_format);
  archive(run.interruptions, run.thread_names);
  serialize_columns(archive, run.choices, kField<&Choice::thread>, kField<&Choice::position>,
                    kField<&Choice::value>, kField<&Choice::stack_hash>, kField<&Choice::kind>);
  if (run.failure) archive(run.failure->is_presumed);
}

}  // namespace

void serialize(auto& archive, Gap& v) { archive(v.before, v.events); }
void serialize(auto& archive, CodeAddress& v) { archive(v.module, v.offset); }
void serialize(auto& archive, SourceLine& v) {
  archive(v.function, v.file, v.line, v.code);
  if (version_of(archive) >= 2) archive(v.instruction);
}
void serialize(auto& archive, CallStack& v) {
  archive(v.stack_hash, v.frames, v.source);
  if (version_of(archive) >= 3) archive(v.library);
}
void serialize(auto& archive, Module& v) {
  archive(v.path, v.system);
  if (version_of(archive) >= 3) archive(v.build_id);
}
void serialize(auto& archive, ObjectName& v) {
  archive(v.address, v.since, v.name, v.origin);
  if (version_of(archive) >= 3) archive(v.whole);
}
void serialize(auto& archive, RunSize& v) {
  archive(v.threads, v.calls, v.preemptions, v.events);
  if (version_of(archive) >= 3) archive(v.weak_choices);
}
void serialize(auto& archive, OrderChange& v) {
  archive(v.kind, v.operation, v.object, v.location, v.function, v.from, v.to, v.is_for_several);
  if (version_of(archive) >= 4) archive(v.store_location, v.store_function);
}
void serialize(auto& archive, ReductionStep& v) { archive(v.pass, v.candidates, v.size); }
void serialize(auto& archive, CriticalOrdering& v) { archive(v.steps, v.pattern); }

void serialize(auto& archive, CriticalStep& v) {
  archive(v.event, v.twin, v.thread, v.kind, v.address, v.object, v.call_stack);
}

void serialize(auto& archive, Mistake& v) {
  archive(v.kind, v.steps, v.function, v.caller, v.callee, v.lock, v.other_lock, v.guarded_places);
}

void serialize(auto& archive, Comparison& v) {
  archive(v.runs, v.control_runs, v.control_failures);
}

void serialize_cause(auto& archive, Cause& v) {
  archive(v.mistake, v.orderings, v.check, v.comparison, v.passing, v.memory, v.fix);
}

void serialize(Output& archive, Cause& v) { serialize_cause(archive, v); }

void serialize(CheckedInputArchive& archive, Cause& v) {
  if (archive.version >= 4) return serialize_cause(archive, v);
  if (archive.version >= 3) {
    // The migration takes the other orderings out again.
    std::vector<CriticalOrdering> others;
    archive(v.orderings, v.check, v.comparison.runs, others, v.passing, v.memory, v.fix);
    if (v.orderings.empty()) throw Unpacker::Damaged();
    v.orderings.insert(v.orderings.end(), others.begin(), others.end());
    return;
  }
  // The older formats have only indices. The migration adds the rest.
  std::vector<std::uint32_t> events;
  std::uint32_t missing = kNone;
  archive(events, missing, v.passing);
  const std::size_t count = events.size() + (missing == kNone ? 0 : 1);
  if (count != 2 && count != 3) throw Unpacker::Damaged();
  std::vector<CriticalStep>& steps = v.orderings.emplace_back().steps;
  for (const std::uint32_t event : events) steps.push_back({.event = event});
  if (missing != kNone) steps.push_back({.twin = missing});
}

void serialize(auto& archive, Call& v) { archive(v.id, v.thread, v.team, v.role, v.phase, v.text); }

void serialize(auto& archive, Run& v) {
  archive(v.threads);
  serialize_calls(archive, v.calls);
  serialize_picks(archive, v.picks);
  serialize_events(archive, v.events);
  archive(v.labels, v.modules, v.call_stacks, v.objects, v.origins, v.failure, v.output);
  if (version_of(archive) >= 3) serialize_schedule(archive, v);
}

void serialize(auto& archive, VariableChange& v) { archive(v.kind, v.name, v.value, v.separator); }

void serialize(auto& archive, Program& v) {
  archive(v.path, v.arguments, v.directory, v.build_id, v.test);
  if (version_of(archive) >= 2) archive(v.watch);
  if (version_of(archive) >= 4)
    archive(v.access.real_files, v.access.real_network, v.process, v.environment, v.title,
            v.mutant);
  if (version_of(archive) != 3) return;
  // Real files were the default then, so they say nothing of what the test needs.
  bool had_private_files = false;
  std::vector<std::string> variables;
  archive(had_private_files, v.process, variables, v.title);
  for (const std::string& each : variables) v.environment.push_back(VariableChange::parse(each));
}

void serialize(auto& archive, NumberEdit& v) {
  archive(v.name, v.location, v.argument, v.from, v.to);
}
void serialize(auto& archive, SmallerTest& v) {
  archive(v.edits, v.source, v.patch, v.builds, v.attempts, v.was_stopped);
}

void serialize(auto& archive, ReducedHold& v) { archive(v.thread, v.place, v.arrival); }

void serialize(auto& archive, Reduction& v) {
  archive(v.original, v.schedule_dependent, v.progress, v.notes, v.cause);
  if (version_of(archive) >= 3) archive(v.smaller_test);
  if (version_of(archive) >= 4) archive(v.holds);
}

void serialize(auto& archive, Trace& v) {
  Scenario& test = v.scenario;
  archive(v.program, v.seed, test.seed, test.nondeterminism, test.removed_threads,
          test.removed_calls, test.scripts);
  serialize_picks(archive, test.picks);
  archive(test.parameters, v.limits, v.run, v.reduction);
  if (version_of(archive) < 3) return;
  archive(test.pacing);
  if (bool had_the_heap_of_format_3 = true; version_of(archive) == 3)
    archive(had_the_heap_of_format_3);
  archive(test.date_seed, v.limits.pass_rule, test.memory, v.limits.memory, v.limits.fresh_places);
  if (version_of(archive) < 4) return;
  archive(v.may_diverge, v.limits.endless, v.limits.pass_rule.reads_tap,
          v.limits.weak_races_fail_test, v.limits.tolerated_races, test.pacing.spin_limit);
  archive(v.limits.stall, test.stall, v.run.stall);
}

namespace {

constexpr std::string_view kMagic = "stressmin trace\n";
constexpr std::size_t kVersionAt = kMagic.size();
constexpr std::size_t kLengthAt = kVersionAt + 4;
constexpr std::size_t kChecksumAt = kLengthAt + 8;
constexpr std::size_t kHeaderSize = kChecksumAt + 8;

void append_number(std::string& bytes, std::uint64_t number, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) bytes.push_back(static_cast<char>(number >> (8 * i)));
}

std::uint64_t number_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  std::uint64_t number = 0;
  while (size-- > 0) number = number << 8 | static_cast<unsigned char>(bytes[offset + size]);
  return number;
}

bool is_consistent(const Trace& trace) {
  if (!is_consistent(trace.run) || !trace.run.failure || trace.run.threads.empty()) return false;
  if (std::max(trace.scenario.memory, trace.limits.memory) > MemoryModel::cpp) return false;
  if (trace.program.mutant && trace.program.mutant->mutation > Operator::weaken_order) return false;
  for (const VariableChange& change : trace.program.environment) {
    if (change.kind > VariableChange::Kind::prepend) return false;
  }
  for (const DeclaredFunction& function : trace.program.watch.functions) {
    if (function.role > DeclaredFunction::Role::show ||
        function.argument > DeclaredFunction::kMostArguments)
      return false;
  }
  return !trace.reduction || !trace.reduction->cause ||
         is_consistent(*trace.reduction->cause, trace.run);
}

Trace read_body(std::string_view packed, std::uint64_t version, std::uint64_t limit,
                bool skims = false) {
  Unpacker source(packed, limit);
  Trace trace;
  CheckedInputArchive(source, version, skims)(trace);
  if (!source.at_end()) throw Unpacker::Damaged();
  return trace;
}

Trace read_body(std::string_view packed, std::uint64_t version) {
  try {
    return read_body(packed, version, expansion_limit(packed.size()));
  } catch (const Unpacker::TooLarge&) {
    if (version > 1) throw;
  }
  // Format 1 had no padding, so a long spin can be a small file. Only a whole one gets the memory.
  constexpr std::uint64_t kLargestOfFormat1 = std::uint64_t{6} << 30;  // two runs at every limit
  read_body(packed, version, kLargestOfFormat1, true);
  return read_body(packed, version, kLargestOfFormat1);
}

std::optional<Trace> parse(std::string_view packed, std::uint64_t version) {
  try {
    Trace trace = read_body(packed, version);
    if (!is_consistent(trace)) return std::nullopt;
    migrate(trace, version);
    trace.limits.events = kUnlimited;
    trace.limits.races_fail_test = trace.run.failure->kind == FailureKind::race;
    return trace;
  } catch (const Unpacker::Damaged&) {
    return std::nullopt;
  } catch (const Unpacker::TooLarge&) {
    return std::nullopt;
  }
}

void check_magic(std::string_view bytes, const std::string& name) {
  if (bytes.empty()) throw Error(name + " is empty; record the trace again");
  if (!kMagic.starts_with(bytes.substr(0, kMagic.size()))) {
    throw Error(name + " is not a stressmin trace; `stressmin record PROGRAM` writes one");
  }
}

}  // namespace

std::string encode_trace(const Trace& trace) {
  Packer packer;
  std::ostream stream(&packer);
  Output(stream, Output::Options::LittleEndian())(trace);
  return with_header(std::move(packer).finish(), kTraceFormatVersion);
}

std::string with_header(std::string_view packed, std::uint32_t version) {
  std::string bytes(kMagic);
  append_number(bytes, version, 4);
  append_number(bytes, packed.size(), 8);
  append_number(bytes, hash_text(packed), 8);
  return bytes.append(packed);
}

Trace decode_trace(std::string_view bytes, const std::string& name) {
  const std::string truncated = name + " is truncated; copy or record it again";
  const std::string damaged = name + " is damaged";
  check_magic(bytes, name);
  if (bytes.size() < kHeaderSize) throw Error(truncated);
  const std::uint64_t version = number_at(bytes, kVersionAt, 4);
  if (version > kTraceFormatVersion) {
    throw Error(name + " comes from a newer stressmin (format version " + std::to_string(version) +
                "; this one reads up to " + std::to_string(kTraceFormatVersion) +
                "); upgrade stressmin");
  }
  const std::string_view packed = bytes.substr(kHeaderSize);
  const std::uint64_t length = number_at(bytes, kLengthAt, 8);
  const bool intact = hash_text(packed) == number_at(bytes, kChecksumAt, 8);
  if (!intact && packed.size() < length) throw Error(truncated);
  if (!intact) throw Error(damaged + " (its checksum does not match); copy or record it again");
  std::optional<Trace> trace;
  if (version != 0 && packed.size() == length) trace = parse(packed, version);
  if (!trace) throw Error(damaged + " (its content makes no sense); copy or record it again");
  return std::move(*trace);
}

Trace load_trace(const std::string& path) {
  check_magic(read_file(path, kMagic.size()), path);  // before reading a large foreign file
  return decode_trace(read_file(path), path);
}

void save_trace(const Trace& trace, const std::string& path) {
  write_file(path, encode_trace(trace));
}

}  // namespace stressmin
