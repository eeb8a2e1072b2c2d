#pragma once

#include <span>
#include <string_view>

#include "trace/run.hpp"

namespace stressmin {

/// Sees a run as it happens. Threads, calls, labels, modules and places are numbered in the order
/// in which they are announced, and are announced before anything refers to them.
class EventSink {
 public:
  EventSink() = default;
  EventSink(const EventSink&) = delete;
  EventSink& operator=(const EventSink&) = delete;
  virtual ~EventSink() = default;

  virtual void on_event(const Event& event) = 0;

  /// So many events have gone by since the last one that was shown.
  virtual void on_gap(std::uint64_t /*events*/) {}
  virtual void on_choice(const Choice& /*choice*/) {}

  /// A thread has reached a scheduling point. Its return address is at `slot`, unless that is 0.
  virtual void on_pending(ThreadIndex /*thread*/, std::uintptr_t /*slot*/) {}

  /// The next event, on the thread that is about to make it. If the process dies, this is the last.
  virtual void on_step(const Event& /*event*/) {}

  /// The run is over. This too is called on the thread that ended it.
  virtual void on_end() {}

  virtual void on_thread(const ThreadRecord& /*thread*/) {}
  virtual void on_thread_name(ThreadIndex /*thread*/, std::string_view /*name*/) {}
  virtual void on_call(const Call& /*call*/) {}
  virtual void on_call_text(CallIndex /*call*/, std::string_view /*text*/) {}
  virtual void on_label(std::string_view /*text*/) {}
  virtual void on_pick(const Pick& /*pick*/) {}
  virtual void on_module(const Module& /*module*/) {}
  virtual void on_call_stack(StackHash /*stack_hash*/, std::span<const CodeAddress> /*stack*/) {}
  virtual void on_region(const Region& /*region*/) {}
  virtual void on_declaration(const Declaration& /*declaration*/) {}
  virtual void on_detector_report(const DetectorReport& /*detector_report*/) {}
};

}  // namespace stressmin
