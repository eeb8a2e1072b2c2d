#pragma once

#include "harness/protocol/shared_channel.hpp"
#include "replay/event_sink.hpp"

namespace stressmin {

/// Writes a run into the channel as it happens.
class ChannelWriter final : public EventSink {
 public:
  explicit ChannelWriter(SharedChannel& channel) : channel_(channel) {}

  /// All that has been written of a run so far.
  struct Prefix {
    std::vector<Event> events;
    std::string notes;
    Event last_step;
    std::size_t steps = 0;
  };

  [[nodiscard]] Prefix prefix() const;
  /// Writes the beginning of another run as that of this one.
  void repeat(const Prefix& prefix);

  /// Makes the writing cheaper, for a run that is certain to be recorded.
  void prepare() const;

  void on_event(const Event& event) override { channel_.events.append({&event, 1}); }
  void on_step(const Event& event) override {
    channel_.last_step = event;
    ++channel_.steps;
  }
  void on_gap(std::uint64_t events) override;
  void on_choice(const Choice& choice) override { channel_.choices.append({&choice, 1}); }
  void on_thread(const ThreadRecord& thread) override;
  void on_thread_name(ThreadIndex thread, std::string_view name) override;
  void on_call(const Call& call) override;
  void on_call_text(CallIndex call, std::string_view text) override;
  void on_label(std::string_view text) override;
  void on_pick(const Pick& pick) override;
  void on_module(const Module& module) override;
  void on_call_stack(StackHash stack_hash, std::span<const CodeAddress> stack) override;
  void on_region(const Region& region) override;
  void on_declaration(const Declaration& declaration) override;
  void on_detector_report(const DetectorReport& detector_report) override;

 private:
  SharedChannel& channel_;
};

/// Adds to `run` what a ChannelWriter wrote. That can be done only once.
void read_recording(const SharedChannel& channel, Run& run);

}  // namespace stressmin
