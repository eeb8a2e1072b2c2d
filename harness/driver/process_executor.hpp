#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "harness/driver/server_process.hpp"
#include "replay/testbed/testbed.hpp"
#include "trace/symbols/symbolizer.hpp"

namespace stressmin {

/// Runs plans on a real program, in up to `jobs` processes at once.
class ProcessExecutor final : public Executor, public ProcessSharing, public Annotator {
 public:
  ProcessExecutor(Program program, std::uint32_t jobs);

  Testbed testbed() { return {*this, time_, costs_, *this, *this}; }
  [[nodiscard]] const Program& program() const { return program_; }

  /// Returns the names of the program's STRESS_TESTs. For a program with its own main, one empty
  /// name.
  std::vector<std::string> list_tests();
  void select_test(const std::string& name);

  /// Returns whether a run of the selected test, with these arguments in place of the program's,
  /// passes without a second thread. It ends at the first. Afterwards `warnings` is about that run
  /// alone.
  bool is_sequential(const std::vector<std::string>& arguments, const Plan& plan);

  /// Says which of the test's processes the plans are for.
  void select_process(std::uint32_t number) { program_.process = number; }

  /// Returns the numbers of the children that have started threads in any run so far.
  [[nodiscard]] std::set<std::uint32_t> threaded_children() const;
  [[nodiscard]] bool any_noticed(Notice notice) const;

  /// Returns what the runs so far did that stressmin does not control, one line each.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// Returns what the runs of the selected test have been refused.
  [[nodiscard]] Refusals refusals() const;

  [[nodiscard]] ObservedCode observed() const;
  [[nodiscard]] const Handshake& handshake() const { return servers_.front()->handshake(); }

  /// Returns where the runs of a surveyed program have synchronized so far.
  [[nodiscard]] std::vector<Arrival> arrivals() const;

  /// Returns how many runs have been made.
  [[nodiscard]] std::uint64_t runs() const { return runs_; }

  /// Returns whether any run since the last call had a second thread.
  bool take_saw_threads();

  std::vector<Outcome> run_all(std::span<const Plan> plans) override;
  BatchResult run_batch(const Batch& batch) override;
  std::vector<BatchResult> run_batches(std::span<const Batch> batches) override;
  void resolve(Run& run) override;
  void annotate(Run& run) override;
  [[nodiscard]] std::uint32_t width() const override { return jobs_; }
  [[nodiscard]] bool reuses_processes() const override;
  bool share_recordings(bool shares) override { return std::exchange(shares_recordings_, shares); }
  bool isolate_runs() override;
  [[nodiscard]] std::vector<std::string> leftovers() const override;
  Outcome run_without(const std::vector<std::string>& files, const Plan& plan) override;

 private:
  ServerProcess& server(std::size_t index);
  [[nodiscard]] bool any_busy() const;
  [[nodiscard]] Request request_for(Request::Task task, Batch batch) const;
  void run_until_reached(std::vector<Batch> batches);
  void attend();
  Outcome collect(ServerProcess& from);
  Run collect_stopped(const SharedChannel& channel);

  Program program_;
  std::uint32_t jobs_;
  bool isolated_ = false;
  bool shares_recordings_ = false;
  TimeLimit time_;
  RunCosts costs_{*this};
  std::uint64_t runs_ = 0;
  std::uint32_t notices_at_start_ = 0;
  std::vector<std::unique_ptr<ServerProcess>> servers_;
  Symbolizer symbolizer_{program_.is_binary()};
};

}  // namespace stressmin
