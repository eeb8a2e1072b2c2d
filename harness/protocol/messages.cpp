#include "harness/protocol/messages.hpp"

#include <cereal/types/variant.hpp>
#include <istream>
#include <ostream>

#include "os/error.hpp"
#include "trace/format/archive.hpp"

namespace stressmin {

/// Both sides come from one build, so long arrays can travel as they are in memory.
template <class T>
void serialize_in_bulk(auto& archive, std::vector<T>& items) {
  std::uint64_t count = items.size();
  archive(count);
  items.resize(count);
  archive(cereal::binary_data(reinterpret_cast<char*>(items.data()), count * sizeof(T)));
}

void serialize(auto& archive, Scenario& v) {
  archive(v.seed, v.nondeterminism, v.removed_threads, v.removed_calls, v.scripts, v.parameters,
          v.pacing, v.pacing.spin_limit, v.date_seed, v.memory, v.stall);
  serialize_in_bulk(archive, v.picks);
}

void serialize(auto& archive, Noise& v) {
  archive(cereal::binary_data(reinterpret_cast<char*>(&v), sizeof v));
}
void serialize(auto& archive, CoverageOptions& v) {
  archive(v.metrics.bits, v.reports_contention, v.repeats_itself);
}
void serialize(auto& archive, Setting& v) { archive(v.noise, v.parameters); }

void serialize(auto& archive, Guide& v) {
  archive(v.threads);
  serialize_in_bulk(archive, v.steps);
}

namespace strategy {

void serialize(auto& archive, Sampled& v) {
  archive(v.sampler);
  serialize_in_bulk(archive, v.deviations);
  serialize_in_bulk(archive, v.places);
}

void serialize(auto& archive, Path& v) {
  archive(v.preemption_bound);
  serialize_in_bulk(archive, v.decisions);
}

void serialize(auto& archive, Dpor& v) {
  archive(v.first_new_step);
  serialize_in_bulk(archive, v.directives);
}

void serialize(auto& archive, Mutated& v) {
  archive(v.interruptions);
  serialize_in_bulk(archive, v.turns);
}

void serialize(auto& archive, Hold& v) {
  archive(v.count, v.tail, v.span, v.is_in_order);
  serialize_in_bulk(archive, v.points);
}

void serialize(auto& archive, Scattered& v) {
  archive(v.count, v.span);
  serialize_in_bulk(archive, v.points);
}

void serialize(auto& archive, Sparse& v) {
  archive(v.preemptions, v.steps, v.synchronizations, v.known_stops);
}
void serialize(auto& archive, Serial& v) { archive(v.order); }
void serialize(auto& archive, Guided& v) { archive(v.guide, v.lookahead, v.detours); }
void serialize(auto& archive, Exact& v) { serialize_in_bulk(archive, v.choices); }
void serialize(auto& archive, Ordered& v) { archive(v.calls); }

}  // namespace strategy

void serialize(auto& archive, Constraint& v) {
  Constraint::Occurrences& o = v.occurrences;
  archive(v.kind, o.first, o.last, o.in_lockstep, o.by_object, o.by_thread, o.first_thread,
          o.last_thread);
  serialize_in_bulk(archive, v.places);
}

void serialize(auto& archive, Schedule& v) {
  archive(v.noise, v.strategy, v.seed, v.variant, v.hints.choices, v.hints.weakness,
          v.hints.keeps_picks, v.hints.weak_places, v.hints.most_weak_choices, v.filters_accesses,
          v.is_watched, v.constraints, v.lead.steps);
  serialize_in_bulk(archive, v.lead.choices);
  serialize_in_bulk(archive, v.holds);
  serialize_in_bulk(archive, v.hints.filter.words);
  serialize_in_bulk(archive, v.hints.coarse_filter.words);
  serialize_in_bulk(archive, v.hints.profile);
  serialize_in_bulk(archive, v.hints.contended);
  serialize_in_bulk(archive, v.hints.approaches);
  serialize_in_bulk(archive, v.hints.special_places);
  serialize_in_bulk(archive, v.hints.behaviours.words);
}

void serialize(auto& archive, Plan& v) {
  archive(v.scenario, v.schedule, v.limits, v.limits.races_fail_test, v.limits.pass_rule,
          v.mutates_picks, v.analysis_level, v.coverage_options, v.skips_linearizability_check,
          v.environment_seed, v.kept.addresses, v.kept.since, v.cuts_tail_after,
          v.ends_at_first_spawn, v.limits.memory, v.limits.fresh_places, v.races_order_threads,
          v.limits.endless, v.limits.pass_rule.reads_tap, v.limits.weak_races_fail_test,
          v.limits.tolerated_races, v.patience, v.trusts_processor, v.sought_race, v.limits.stall,
          v.lag_of_leaps);
  serialize_in_bulk(archive, v.strengthenings);
  serialize_in_bulk(archive, v.kept.spans);
  serialize_in_bulk(archive, v.kept.counted_places);
}

void serialize(auto& archive, Batch& v) {
  archive(v.plan, v.goal, v.seed, v.first, v.count, v.vary_scenario, v.scenarios, v.settings,
          v.least_pace);
  serialize_in_bulk(archive, v.specs);
  serialize_in_bulk(archive, v.deviations);
  serialize_in_bulk(archive, v.decisions);
  serialize_in_bulk(archive, v.directives);
  serialize_in_bulk(archive, v.places);
}

void serialize(auto& archive, Request& v) {
  archive(v.task, v.test, v.reuses_process, v.batch, v.process, v.arguments);
}

void serialize(auto& archive, ObservedCode::Rewritten& v) {
  archive(v.name, v.instructions, v.trapped, v.left_alone, v.unlisted_bytes);
}

void serialize(auto& archive, Briefing& v) { archive(v.watch, v.mutant, v.is_surveyed); }

void serialize(auto& archive, Handshake& v) {
  archive(v.observed.watched, v.observed.awaited, v.observed.unwatched, v.observed.functions,
          v.problem, v.default_suppressions, v.default_options);
}

void serialize(auto& archive, Diagnosis& v) { archive(v.fault, v.bytes); }

void serialize(auto& archive, Outcome& v) {
  archive(v.ending, v.problem, v.diagnosis, v.calls_overlapped, v.was_overruled, v.was_hurried,
          v.elapsed, v.last_reading, v.waits, v.run.failure, v.run.interruptions, v.steps, v.length,
          v.signature, v.silent_steps, v.work, v.work_outside);
  serialize_in_bulk(archive, v.run.visits);
  if (v.run.failure)
    archive(v.run.failure->is_presumed, v.run.failure->is_printed, v.run.failure->diagnosis);
}

namespace {

class LogWriter final : public std::streambuf {
 public:
  explicit LogWriter(ByteLog& log) : log_(log) { log.clear(); }

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize size) override {
    log_.append({bytes, static_cast<std::size_t>(size)});
    return log_.overflowed ? 0 : size;
  }

  ByteLog& log_;
};

class LogReader final : public std::streambuf {
 public:
  explicit LogReader(const ByteLog& log) {
    char* begin = const_cast<char*>(log.items().data());
    setg(begin, begin, begin + log.items().size());
  }
};

template <class Message>
void write(ByteLog& log, const Message& message) {
  LogWriter buffer(log);
  std::ostream stream(&buffer);
  try {
    cereal::PortableBinaryOutputArchive{stream}(message);
  } catch (const cereal::Exception&) {
    throw Error(
        "a run is too long for the memory that is shared with it; make it shorter, or raise "
        "`ulimit -v` and -f");
  }
}

template <class Message>
Message read(const ByteLog& log) {
  LogReader buffer(log);
  std::istream stream(&buffer);
  Message message;
  cereal::PortableBinaryInputArchive{stream}(message);
  return message;
}

}  // namespace

void write_request(SharedChannel& channel, const Request& request) {
  write(channel.message, request);
}
Request read_request(const SharedChannel& channel) { return read<Request>(channel.message); }
void write_outcome(SharedChannel& channel, const Outcome& outcome) {
  write(channel.message, outcome);
}
Outcome read_outcome(const SharedChannel& channel) { return read<Outcome>(channel.message); }
void write_child_outcome(SharedChannel& channel, const Outcome& outcome) {
  write(channel.child_outcome, outcome);
}
Outcome read_child_outcome(const SharedChannel& channel) {
  return read<Outcome>(channel.child_outcome);
}

void write_briefing(SharedChannel& channel, const Briefing& briefing) {
  write(channel.briefing, briefing);
}
Briefing read_briefing(const SharedChannel& channel) { return read<Briefing>(channel.briefing); }
void write_handshake(SharedChannel& channel, const Handshake& handshake) {
  write(channel.message, handshake);
}
Handshake read_handshake(const SharedChannel& channel) { return read<Handshake>(channel.message); }

std::uint64_t protocol_version() {
  constexpr std::uint64_t kRevision = 11;  // of the messages
  return mix(hash_text(STRESSMIN_VERSION), sizeof(SharedChannel)) + kRevision;
}

}  // namespace stressmin
