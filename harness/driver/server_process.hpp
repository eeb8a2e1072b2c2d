#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "explain/report/refusals.hpp"
#include "harness/driver/launch.hpp"
#include "os/descriptor.hpp"
#include "os/sandbox/network.hpp"
#include "os/sandbox/sandbox.hpp"
#include "trace/trace.hpp"

namespace stressmin {

/// The driver's end of one server (see shared_channel.hpp). Destroying it ends the server, its
/// worker and whatever they started.
class ServerProcess {
 public:
  /// It is one of at most `jobs`. If it has private files, `hidden_files` are not among them.
  ServerProcess(const Program& program, std::uint32_t jobs,
                const std::vector<std::string>& hidden_files = {});

  [[nodiscard]] SharedChannel& channel() const { return memory_.channel(); }

  [[nodiscard]] const Handshake& handshake() const { return handshake_; }

  void submit(const Request& request);
  [[nodiscard]] bool is_busy() const { return busy_; }

  [[nodiscard]] std::chrono::nanoseconds time_in_run() const { return last_look_ - run_began_; }

  /// Ends the run in progress too, and not only the batch.
  void stop_run();

  /// Waits until one of the busy servers has news, or for a short while. Meanwhile it collects
  /// their output and acts as their watchdog.
  static void attend(std::span<const std::unique_ptr<ServerProcess>> servers);

  /// Returns the end of what the last request printed.
  std::string take_output();

  /// Returns what the sandbox has refused since the last `forget_refusals`.
  [[nodiscard]] Refusals refusals() const;
  void forget_refusals();

 private:
  using Time = std::chrono::steady_clock::time_point;

  [[nodiscard]] SandboxState& sandbox_state() const { return channel().processes.sandbox; }
  [[nodiscard]] FailedPackets failed_packets() const;
  void check_guard() const;
  void await_handshake();
  void drain_output();
  void receive_answer();
  void act_as_watchdog();
  [[noreturn]] void report_death();

  std::string path_;
  ChannelMapping memory_;
  Handshake handshake_;
  Descriptor socket_;
  Descriptor output_pipe_;
  std::optional<Sandbox> sandbox_;
  FailedPackets forgotten_packets_;
  bool has_failed_packets_at_start_ = false;
  bool has_shaken_hands_ = false;
  bool busy_ = false;
  std::string output_;
  bool keeps_all_output_ = false;

  std::chrono::milliseconds watchdog_time_{};
  std::uint64_t last_pulse_ = 0;
  Time last_change_;
  Time last_look_;
  std::uint64_t last_run_ = 0;
  Time run_began_;
  bool warned_ = false;
  bool is_stopping_ = false;
};

}  // namespace stressmin
