#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "monitor/engine/memory/heap.hpp"
#include "monitor/engine/pipelines/event_keeper.hpp"
#include "monitor/engine/stack/call_stack_table.hpp"
#include "monitor/engine/thread.hpp"
#include "replay/event_sink.hpp"

namespace stressmin {

/// Tells an event sink what the engine does. A run without an event sink has no recorder, and pays
/// for none of this. Outside the kept spans of a long run, it tells only of threads and choices.
class EventRecorder {
 public:
  EventRecorder(EventSink& event_sink, LoadedModules& modules, const KeptEvents& kept)
      : event_sink_(event_sink), call_stacks_(modules, event_sink), keeper_(kept) {}

  EventKeeper& keeper() { return keeper_; }

  /// Returns whether the run is inside a kept span.
  [[nodiscard]] bool is_on() const { return is_on_; }
  void set_on(bool is_on) { is_on_ = is_on; }

  [[nodiscard]] EventSink& event_sink() const { return event_sink_; }
  CallStackTable& call_stacks() { return call_stacks_; }
  [[nodiscard]] std::uint32_t events() const { return events_; }

  /// Starts the event of a thread that has just been chosen. It stays open until the next hook,
  /// because a compiler's hook comes before the write whose value is wanted.
  void open(Thread& thread, std::uint64_t number, std::uint8_t flags);
  void enter_step() const {
    if (is_open_) event_sink_.on_step(event_);
  }
  Event& event() { return event_; }
  void read_value_later() { value_pending_ = true; }
  void close() {
    if (is_open_) deliver();
  }

  CallIndex add_call(const Call& call);
  std::uint32_t add_label(std::string_view text);
  void add_region(const Region& region) { add_region(region, events_); }

  /// Tells of a new heap block, which the event that is still open has nothing to do with.
  void add_allocation(const Region& block);
  void end_set_up() { is_in_set_up_ = false; }
  void add_pick(const Pick& pick) const {
    if (is_on_) event_sink_.on_pick(pick);
  }
  void add_memory_of(Thread& thread, Stack storage);

  /// Tells of the block around an address, if that has not been done when it was allocated.
  void add_missed_block(const Heap& heap, std::uintptr_t address);

  /// Notes which of `owner`'s frames holds an address that another thread is about to use, so that
  /// the variable can be named.
  void add_frame(const Thread& owner, std::uintptr_t address);

 private:
  struct KnownFrame {
    ThreadIndex thread = kNone;
    CallStackIndex call_stack = kNone;
    std::uintptr_t low = 0;
    std::uintptr_t high = 0;
  };

  [[gnu::noinline]] void deliver();
  void add_region(Region region, std::uint32_t since);

  EventSink& event_sink_;
  CallStackTable call_stacks_;
  EventKeeper keeper_;
  bool is_on_ = true;
  bool is_in_set_up_ = true;
  std::size_t blocks_of_set_up_ = 0;
  std::uintptr_t missed_below_ = 0;  // The set-up has had blocks below this that were not told of.
  std::uint64_t next_number_ = 0;
  std::map<std::uintptr_t, Region> blocks_;  // that have been told of, where kept spans may reopen
  Event event_;
  bool is_open_ = false;
  bool value_pending_ = false;
  std::uint32_t events_ = 0;
  std::uint32_t calls_ = 0;
  std::uint32_t labels_ = 0;
  std::array<KnownFrame, 8> known_frames_;
  std::size_t frames_added_ = 0;
};

}  // namespace stressmin
