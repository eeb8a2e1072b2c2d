#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "generate/referee.hpp"
#include "monitor/vitals.hpp"
#include "trace/executor.hpp"
#include "trace/watch.hpp"

// How a driver and a test program talk.
//
// The driver starts the program once. Before any of the program's own code runs, the runtime turns
// the process into a *server*, which forks a *worker* for each request. The three share a Ledger in
// memory. The driver puts a request there and sends the server one byte; the server answers with
// one byte when the request is done. A worker writes what it sees into the ledger as it goes, so
// whatever kills it, the events up to then are there.

namespace stressmin {

/// So many bytes of a log stay in memory, so that short runs pay for their pages only once.
inline constexpr std::size_t kKeptOfALog = 4 << 20;

/// These take only whole pages.
void populate_pages(std::byte* begin, std::size_t size);
void release_pages(std::byte* begin, std::size_t size);

/// An array that only grows, in the memory behind its ledger. Its pages take up memory once they
/// are written.
template <class T>
struct Log {
  std::size_t size;
  std::size_t last_size;
  std::size_t capacity;
  std::ptrdiff_t distance;  // to its items, which is the same wherever the memory is mapped
  bool overflowed;

  /// Returns where the next one can begin.
  std::byte* settle_at(std::byte* storage, std::size_t bytes) {
    distance = storage - reinterpret_cast<std::byte*>(this);
    capacity = bytes / sizeof(T);
    return storage + bytes;
  }

  /// Maps, in one go, as much as was used last time. A new process would fault for each page.
  void prepare() const {
    populate_pages(reinterpret_cast<std::byte*>(data()),
                   std::min(last_size * sizeof(T), kKeptOfALog));
  }

  void clear() {
    last_size = size;
    size = 0;
    overflowed = false;
  }

  void append(std::span<const T> items) {
    if (overflowed || items.size() > capacity - size) [[unlikely]] {
      overflowed = true;
      return;
    }
    std::memcpy(data() + size, items.data(), items.size_bytes());
    size += items.size();
  }

  /// Gives the memory of a long log's first `count` items back to the system. They are then zero.
  void release(std::size_t count) const {
    if (count * sizeof(T) > kKeptOfALog)
      release_pages(reinterpret_cast<std::byte*>(data()) + kKeptOfALog,
                    count * sizeof(T) - kKeptOfALog);
  }

  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(reinterpret_cast<std::intptr_t>(this) + distance);
  }
  [[nodiscard]] std::span<const T> items() const { return {data(), std::min(size, capacity)}; }
};

using ByteLog = Log<char>;

inline std::string_view text_of(const ByteLog& log) {
  return {log.items().data(), log.items().size()};
}

/// Lives at the start of zeroed shared memory, and is never constructed.
struct Ledger {
  /// First, so that a driver and a runtime of different releases notice.
  std::uint64_t runtime_version;
  bool has_tests;
  Vitals vitals;

  std::atomic<bool> stop;     // set by the driver: start no further run
  std::atomic<pid_t> worker;  // or 0
  std::uint64_t next_run;
  std::uint64_t runs_done;
  std::uint64_t runs_aside;  // the serial runs that judging generated tests has taken
  std::uint64_t steps_done;  // by the runs before `next_run`
  bool in_run;
  bool reached;      // by run `next_run`
  bool was_stopped;  // that run, whose outcome is then in `message`

  bool awaits_trial;  // the run's outcome is in `message`, for the server to judge
  Transcript transcript;
  Transcript serial_transcript;
  Fate serial_fate;

  Event last_step;
  std::size_t steps;  // one more than the events, while `last_step` is not among them

  ByteLog message;  // the request, and then the outcome of a recorded run
  ByteLog
      notes;  // the watch; all that a recorder is told but the events; or a series' known stacks
  Log<Event> events;
  Log<Choice> choices;
  Log<Sighting> sightings;
};

/// Writes the sightings of the run in progress into the ledger.
class LedgerLogbook final : public Logbook {
 public:
  explicit LedgerLogbook(Ledger& ledger) : ledger_(ledger) {}

  void write(const Sighting& sighting) override {
    Sighting dated = sighting;
    dated.run = ledger_.next_run;
    ledger_.sightings.append({&dated, 1});
  }

 private:
  Ledger& ledger_;
};

struct Request {
  enum class Task : std::uint8_t { list_tests, record, series };

  Task task = Task::record;
  std::string test;
  bool reuses_process = false;
  Series series;  // for the first two tasks, its plan is run as it stands
};

void write_request(Ledger& ledger, const Request& request);
Request read_request(const Ledger& ledger);

/// The driver leaves this for a server to find when it starts.
void write_watch(Ledger& ledger, const Watch& watch);
Watch read_watch(const Ledger& ledger);

/// What the server answers with.
struct Greeting {
  Survey survey;
  std::string problem;  // why it cannot watch what it was asked to
};

void write_greeting(Ledger& ledger, const Greeting& greeting);
Greeting read_greeting(const Ledger& ledger);

/// Of the outcome's run, only the failure and the interruptions are written.
void write_outcome(Ledger& ledger, const Outcome& outcome);
Outcome read_outcome(const Ledger& ledger);

std::uint64_t protocol_version();

}  // namespace stressmin
