#pragma once

#include <span>
#include <string_view>

#include "trace/run.hpp"

namespace stressmin {

/// Sees a run as it happens. Threads, calls, labels, modules and places are numbered in the order
/// in which they are announced, and are announced before anything refers to them.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  virtual void on_event(const Event& event) = 0;

  /// The next event, before its result is known. If the process dies, this is the last word.
  virtual void on_step(const Event& /*event*/) {}

  virtual void on_thread(const ThreadRecord& /*thread*/) {}
  virtual void on_call(const Call& /*call*/) {}
  virtual void on_call_text(CallIndex /*call*/, std::string_view /*text*/) {}
  virtual void on_label(std::string_view /*text*/) {}
  virtual void on_pick(const Pick& /*pick*/) {}
  virtual void on_module(const Module& /*module*/) {}
  virtual void on_place(Site /*site*/, std::span<const CodeAddress> /*stack*/) {}
  virtual void on_region(const Region& /*region*/) {}
};

}  // namespace stressmin
