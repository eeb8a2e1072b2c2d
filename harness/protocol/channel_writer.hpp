#pragma once

#include "harness/protocol/shared_channel.hpp"
#include "schedule/observer.hpp"

namespace stressmin {

/// Writes a run into the ledger as it happens.
class Recorder final : public Observer {
 public:
  explicit Recorder(Ledger& ledger) : ledger_(ledger) {}

  /// Makes the writing cheaper, for a run that is certain to be recorded.
  void prepare() const;

  void on_event(const Event& event) override { ledger_.events.append({&event, 1}); }
  void on_step(const Event& event) override {
    ledger_.last_step = event;
    ++ledger_.steps;
  }
  void on_gap(std::uint64_t events) override;
  void on_choice(const Choice& choice) override { ledger_.choices.append({&choice, 1}); }
  void on_thread(const ThreadRecord& thread) override;
  void on_call(const Call& call) override;
  void on_call_text(CallIndex call, std::string_view text) override;
  void on_label(std::string_view text) override;
  void on_pick(const Pick& pick) override;
  void on_module(const Module& module) override;
  void on_place(Site site, std::span<const CodeAddress> stack) override;
  void on_region(const Region& region) override;
  void on_declaration(const Declaration& declaration) override;
  void on_hazard(const Hazard& hazard) override;

 private:
  Ledger& ledger_;
};

/// Adds to `run` what a Recorder wrote. That can be done only once.
void read_recording(const Ledger& ledger, Run& run);

}  // namespace stressmin
