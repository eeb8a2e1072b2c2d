#pragma once

#include <string>

#include "harness/protocol/shared_channel.hpp"
#include "schedule/executor.hpp"
#include "trace/watch.hpp"

namespace stressmin {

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
