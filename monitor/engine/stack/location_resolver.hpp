#pragma once

#include "monitor/engine/stack/call_stack_table.hpp"
#include "monitor/engine/thread.hpp"

namespace stressmin {

/// Tells where a thread is in a run that is not recorded. What it answers is the same in every
/// process, wherever the modules were loaded, and what it learns of stacks serves all later runs.
class LocationResolver {
 public:
  explicit LocationResolver(LoadedModules& modules)
      : modules_(modules), call_stacks_(modules, nobody_) {}

  /// Returns the location of a plain access. Any other operation needs its whole stack, because at
  /// -O0 every std::mutex is locked by the same instruction.
  LocationId location_id_of(std::uintptr_t code) {
    if (!is_nearby(code)) [[unlikely]] {
      turn_to_module_at(code);
    }
    return is_nearby(code) ? location_id_nearby(code) : LocationId::none;
  }

  /// Returns whether the code lies in the module that was met last.
  [[nodiscard, gnu::always_inline]] bool is_nearby(std::uintptr_t code) const {
    return code - begin_ < size_;
  }
  /// Returns the location of a plain access there.
  [[nodiscard, gnu::always_inline]] LocationId location_id_nearby(std::uintptr_t code) const {
    return LocationId{static_cast<std::uint32_t>(code - begin_) + salt_};
  }

  CallStackTable::Found locate(const Thread& thread) {
    return call_stacks_.locate(thread.caller, thread.stack);
  }

  StackHash stack_hash_of(Caller caller, Stack stack) {
    return call_stacks_.locate(caller, stack).stack_hash;
  }

  CallStackTable& call_stacks() { return call_stacks_; }

  /// Returns the running thread's whole stack.
  StackHash capture() { return call_stacks_.capture().stack_hash; }

 private:
  struct Nobody final : EventSink {
    void on_event(const Event& /*event*/) override {}
  };

  [[gnu::noinline]] void turn_to_module_at(std::uintptr_t code);

  LoadedModules& modules_;
  Nobody nobody_;
  CallStackTable call_stacks_;
  std::uintptr_t begin_ = 0;  // these three are of the module that was met last
  std::uintptr_t size_ = 0;
  std::uint32_t salt_ = 0;
};

}  // namespace stressmin
