#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "harness/protocol/shared_log.hpp"
#include "monitor/engine/worker_status.hpp"
#include "monitor/kernel/processes/table.hpp"
#include "replay/outcome/arrival.hpp"
#include "replay/outcome/feedback.hpp"
#include "search/generate/check/linearizability.hpp"

// How a driver and a test program talk.
//
// The driver starts the program once. Before any of the program's own code runs, the runtime turns
// the process into a *server*, which hands each request to a *worker* that it has forked. The three
// share a SharedChannel in memory. The driver puts a request there and sends the server one byte;
// the server answers with one byte when the request is done. A worker writes what it sees into the
// channel as it goes, so whatever kills it, the events up to then are there.

namespace stressmin {

/// What a server and one of its workers know of each other. See harness/worker/parking.hpp.
struct WorkerSlot {
  std::atomic<std::uint32_t> is_parked;
  std::uint32_t wasted_snapshots;  // by the last workers in a row, none of which made a second run
};

/// A server prints this when what a run has printed so far does not count.
inline constexpr std::string_view kRunIsRepeated = "\x18stressmin: the run is repeated\x18";

/// Lives at the start of zeroed shared memory, and is never constructed.
struct SharedChannel {
  void clear_recording() {
    notes.clear();
    events.clear();
    choices.clear();
    steps = 0;
    status.totals = {};
  }

  /// This comes first, so that a driver and a runtime of different releases notice.
  std::uint64_t runtime_version;
  bool has_tests;
  WorkerStatus status;

  std::atomic<bool> stop;           // set by the driver: start no further run
  std::atomic<pid_t> worker;        // or 0
  std::array<WorkerSlot, 2> slots;  // for recorded runs, and for batches
  std::uint64_t next_run;
  std::uint64_t runs_done;
  std::uint64_t runs_aside;  // the serial runs that checking generated tests has taken
  std::uint64_t steps_done;  // by the runs before `next_run`
  std::uint64_t work_done;   // by those, and by that one if it has reached the goal
  std::uint64_t longest;     // as in BatchResult
  bool in_run;
  bool reached;      // Run `next_run` has reached the batch's goal.
  bool was_stopped;  // that run, whose outcome is then in `message`

  bool awaits_check;  // the run's outcome is in `message`, for the server to check
  History history;
  History serial_history;
  HistoryEnd serial_history_end;

  Event last_step;
  std::size_t steps;  // one more than the events, while `last_step` is not among them

  kernel::ProcessTable processes;
  bool has_child_outcome;
  ByteLog child_outcome;  // that the first process is to take into account
  ByteLog briefing;
  Log<Arrival> arrivals;  // of all runs so far, if the program is surveyed

  ByteLog message;  // the request, and then the outcome of a recorded run
  /// Depending on the request, this holds all of a recording but its events, or the stacks that a
  /// batch has learned.
  ByteLog notes;
  Log<Event> events;
  Log<Choice> choices;
  Log<Feedback> feedback;
};

/// Writes the feedback of the run in progress into the channel.
class ChannelFeedbackSink final : public FeedbackSink {
 public:
  explicit ChannelFeedbackSink(SharedChannel& channel) : channel_(channel) {}

  void write(const Fact& fact) override {
    const Feedback dated{fact, channel_.next_run};
    channel_.feedback.append({&dated, 1});
  }

 private:
  SharedChannel& channel_;
};

}  // namespace stressmin
