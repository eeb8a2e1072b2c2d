#include "harness/ledger.hpp"

#include <sys/mman.h>

#include <istream>
#include <ostream>

#include "monitor/address_space.hpp"
#include "trace/archive.hpp"
#include "trace/error.hpp"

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
  archive(v.seed, v.liberties, v.removed_threads, v.removed_calls, v.scripts, v.parameters,
          v.pacing);
  serialize_in_bulk(archive, v.picks);
}

void serialize(auto& archive, Noise& v) {
  archive(cereal::binary_data(reinterpret_cast<char*>(&v), sizeof v));
}
void serialize(auto& archive, Gauges& v) {
  archive(v.metrics.bits, v.surveys_places, v.repeats_itself);
}
void serialize(auto& archive, Setting& v) { archive(v.noise, v.parameters); }

void serialize(auto& archive, Schedule& v) {
  archive(v.noise, v.strategy, v.seed, v.variant, v.guide.threads, v.lookahead, v.preemptions,
          v.length, v.synchronizations, v.lore.choices, v.sifts);
  serialize_in_bulk(archive, v.guide.steps);
  serialize_in_bulk(archive, v.lore.sieve.words);
  serialize_in_bulk(archive, v.lore.coarse_sieve.words);
  serialize_in_bulk(archive, v.lore.profile);
  serialize_in_bulk(archive, v.lore.contended);
  serialize_in_bulk(archive, v.lore.approaches);
  serialize_in_bulk(archive, v.marks);
  serialize_in_bulk(archive, v.choices);
}

void serialize(auto& archive, Plan& v) {
  archive(v.scenario, v.schedule, v.limits, v.limits.races_fail_test, v.mutates_picks, v.scrutiny,
          v.gauges, v.skips_trial, v.windows.addresses, v.windows.since);
  serialize_in_bulk(archive, v.windows.spans);
}

void serialize(auto& archive, Series& v) {
  archive(v.plan, v.goal, v.seed, v.first, v.count, v.vary_scenario, v.scenarios, v.settings,
          v.least_pace);
  serialize_in_bulk(archive, v.recipes);
  serialize_in_bulk(archive, v.marks);
}

void serialize(auto& archive, Request& v) { archive(v.task, v.test, v.reuses_process, v.series); }

void serialize(auto& archive, Survey::Rewritten& v) {
  archive(v.name, v.instructions, v.trapped, v.left_alone, v.unlisted_bytes);
}

void serialize(auto& archive, Greeting& v) {
  archive(v.survey.watched, v.survey.awaited, v.survey.unwatched, v.survey.functions, v.problem);
}

void serialize(auto& archive, Outcome& v) {
  archive(v.ending, v.problem, v.calls_overlapped, v.was_hurried, v.elapsed, v.waits, v.run.failure,
          v.run.interruptions, v.steps, v.signature);
  if (v.run.failure) archive(v.run.failure->is_presumed);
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

void write_request(Ledger& ledger, const Request& request) { write(ledger.message, request); }
Request read_request(const Ledger& ledger) { return read<Request>(ledger.message); }
void write_outcome(Ledger& ledger, const Outcome& outcome) { write(ledger.message, outcome); }
Outcome read_outcome(const Ledger& ledger) { return read<Outcome>(ledger.message); }
void write_watch(Ledger& ledger, const Watch& watch) { write(ledger.notes, watch); }
Watch read_watch(const Ledger& ledger) { return read<Watch>(ledger.notes); }
void write_greeting(Ledger& ledger, const Greeting& greeting) { write(ledger.message, greeting); }
Greeting read_greeting(const Ledger& ledger) { return read<Greeting>(ledger.message); }

void populate_pages(std::byte* begin, std::size_t size) {
  constexpr int kPopulateForWriting = 23;  // from Linux 5.14 on; an older one just refuses
  if (size >= 2 * kPageSize) ::madvise(begin, size - size % kPageSize, kPopulateForWriting);
}

void release_pages(std::byte* begin, std::size_t size) {
  ::madvise(begin, size - size % kPageSize, MADV_REMOVE);
}

std::uint64_t protocol_version() {
  constexpr std::uint64_t kRevision = 4;  // of the messages
  return mix(hash_text(STRESSMIN_VERSION), sizeof(Ledger)) + kRevision;
}

}  // namespace stressmin
