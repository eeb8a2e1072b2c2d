#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "monitor/engine/thread.hpp"
#include "os/sandbox/state.hpp"

namespace stressmin::kernel {

/// One process of the run.
struct Process {
  enum class State : std::uint8_t {
    unused,
    claimed,       // Its fields are being filled in.
    controlled,    // It runs only in its turn.
    uncontrolled,  // It has become a program without the runtime, and runs in real time.
    ending,
    dead,
    zombie,  // Its parent has had SIGCHLD, and has not waited for it yet.
  };

  std::atomic<State> state;
  pid_t id;  // the real ones
  pid_t parent;
  std::uint32_t number;  // The first process has 0, and the others count up as they start.

  /// These say how it last gave up its turn.
  std::uint64_t seen;  // the table's epoch
  Instant deadline;
  bool is_busy;  // It could have gone on.
  bool awaits_others;
  bool awaits_outside;
  long blocking_call;

  bool must_hang;         // No process can go on, and this one is to report that.
  std::uint64_t signals;  // that other processes have sent to it
  pid_t sender;
  sigval value;
};

/// A port that the test has asked for, and the one that it has got.
struct PortMapping {
  std::uint16_t asked;
  std::uint16_t real;
  bool is_bound;  // It may also be set aside, for a socket that is connected to it.
};

/// What the processes of a run share. It lives in zeroed memory that the driver can read too.
struct ProcessTable {
  static constexpr std::size_t kMostAlive = 256;
  static constexpr std::size_t kMostNumbered = 1 << 16;

  std::atomic<std::uint32_t> used;  // 0 until the run has needed the table
  std::atomic<std::uint32_t> turn;  // an index into `processes`
  std::atomic<std::uint32_t> started;
  std::uint32_t searched;  // the number of the process that follows the plan
  std::uint64_t epoch;     // grows whenever something may have changed for a process that waits
  std::uint64_t turns;     // that have been used for running threads
  Instant now;
  Instant awaited;  // the deadline towards which real time has been spent
  std::chrono::nanoseconds spent;
  std::time_t first_child_at;  // in real time
  bool has_had_uncontrolled;
  bool was_hurried;  // in any process
  bool has_first_ended;
  bool must_end;  // A child has settled the run's outcome.
  std::array<Process, kMostAlive> processes;

  /// These two last for the whole search. They say which children have started threads, and which
  /// have run while their parent did more than wait for them.
  std::bitset<kMostNumbered> threaded;
  std::bitset<kMostNumbered> unawaited;

  std::uint32_t port_count;
  std::array<PortMapping, 4096> ports;
  NameList socket_names;  // of the Unix sockets that the run has bound, as hashes

  std::uint64_t output_pipe;  // the inode of the pipe through which the driver reads the output

  pid_t server;                  // or 0, under a debugger
  std::array<pid_t, 64> spared;  // those of its children that belong to no run

  SandboxState sandbox;
  NameList created;      // by this run, among the real files
  NameList left_behind;  // by all runs
};

/// The harness points this at its shared memory before the first run.
inline constinit ProcessTable* process_table = nullptr;

}  // namespace stressmin::kernel
