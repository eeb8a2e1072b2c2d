#pragma once

#include "monitor/stack/call_stack_table.hpp"
#include "monitor/thread.hpp"

namespace stressmin {

/// Tells where a thread is in a run that is not recorded. What it answers is the same in every
/// process, wherever the modules were loaded, and what it learns of stacks serves all later runs.
class Spotter {
 public:
  explicit Spotter(LoadedModules& modules) : modules_(modules), places_(modules, nobody_) {}

  /// Of the thread's pending operation. A lock needs its whole stack, because at -O0 every
  /// std::mutex is locked by the same instruction.
  Spot spot_of(const Thread& thread) {
    if (!is_plain_access(thread.operation.kind)) {
      return Spot{static_cast<std::uint32_t>(locate(thread).site)};
    }
    if (!spot_nearby(thread.caller)) [[unlikely]] {
      turn_to_module_at(thread.caller.return_address());
    }
    return spot_nearby(thread.caller).value_or(Spot::none);
  }

  /// Of a plain access, if that is in the module that was met last.
  [[nodiscard, gnu::always_inline]] std::optional<Spot> spot_nearby(Caller caller) const {
    const std::uintptr_t offset = caller.return_address() - begin_;
    return offset < size_ ? std::optional(Spot{static_cast<std::uint32_t>(offset) + salt_})
                          : std::nullopt;
  }

  Places::Found locate(const Thread& thread) { return places_.locate(thread.caller, thread.stack); }

  Site site_of(Caller caller, Stack stack) { return places_.locate(caller, stack).site; }

  Places& places() { return places_; }

  /// The running thread's whole stack.
  Site capture() { return places_.capture().site; }

 private:
  struct Nobody final : Observer {
    void on_event(const Event& /*event*/) override {}
  };

  [[gnu::noinline]] void turn_to_module_at(std::uintptr_t code);

  LoadedModules& modules_;
  Nobody nobody_;
  Places places_;
  std::uintptr_t begin_ = 0;  // these three are of the module that was met last
  std::uintptr_t size_ = 0;
  std::uint32_t salt_ = 0;
};

}  // namespace stressmin
