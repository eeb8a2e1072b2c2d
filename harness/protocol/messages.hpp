#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/protocol/shared_channel.hpp"
#include "replay/executor.hpp"
#include "trace/trace.hpp"

namespace stressmin {

struct Request {
  enum class Task : std::uint8_t { list_tests, record, batch };

  Task task = Task::record;
  std::string test;
  bool reuses_process =
      false;    // Its runs may share a process, with each other and with earlier ones.
  Batch batch;  // for the first two tasks, its plan is run as it stands
  std::uint32_t process = 0;  // as in Program
  /// A run in a process of its own may have other arguments than its server.
  std::optional<std::vector<std::string>> arguments;
};

void write_request(SharedChannel& channel, const Request& request);
Request read_request(const SharedChannel& channel);

/// What the driver leaves for a server to find when it starts. These are as in Program.
struct Briefing {
  Watch watch;
  std::optional<Mutant> mutant;
  bool is_surveyed = false;
};

void write_briefing(SharedChannel& channel, const Briefing& briefing);
Briefing read_briefing(const SharedChannel& channel);

/// What the server answers with.
struct Handshake {
  ObservedCode observed;
  std::string problem;  // why it cannot watch what it was asked to
  // These are what the program's `__tsan_default_` functions return.
  std::string default_suppressions;
  std::string default_options;
};

void write_handshake(SharedChannel& channel, const Handshake& handshake);
Handshake read_handshake(const SharedChannel& channel);

/// Of the outcome's run, only the failure and the interruptions are written.
void write_outcome(SharedChannel& channel, const Outcome& outcome);
Outcome read_outcome(const SharedChannel& channel);

void write_child_outcome(SharedChannel& channel, const Outcome& outcome);
Outcome read_child_outcome(const SharedChannel& channel);

std::uint64_t protocol_version();

}  // namespace stressmin
