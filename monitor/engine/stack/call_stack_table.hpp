#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "monitor/engine/stack/unwind.hpp"
#include "replay/event_sink.hpp"
#include "trace/symbols/loaded_modules.hpp"

namespace stressmin {

/// Calls back the test, such that the places in `routine` go on to the runtime's own caller.
void call_back_in_place(void (*routine)());

/// Gives each distinct call stack a number, in a few nanoseconds per frame.
///
/// The unwinder is asked once for each stack. What it finds goes into a trie, where each node
/// remembers how far its return address lies from the next one. From then on a stack is read with
/// one load per frame. This needs neither frame pointers nor function-entry hooks, and so also
/// sees through libstdc++ and through code that was not instrumented.
class CallStackTable {
 public:
  struct Found {
    CallStackIndex index = kNone;
    StackHash stack_hash = StackHash::any;
    bool is_foreign = false;  // the stack passes through a library that has no hooks
  };

  /// The frame at `depth` in a stack, as the addresses [low, high).
  struct FrameExtent {
    std::uint32_t depth;
    std::uintptr_t low;
    std::uintptr_t high;
    std::uintptr_t frame_pointer;  // or 0, if that register points elsewhere
  };

  CallStackTable(LoadedModules& modules, EventSink& event_sink);

  /// Returns the place of the running thread's call into the runtime.
  Found locate(Caller caller, Stack stack);

  /// Returns whether one of the sorted return addresses is among the innermost `depth` of that
  /// call.
  bool passes_through(std::span<const std::uintptr_t> addresses, std::uint32_t depth, Caller caller,
                      Stack stack);

  /// Returns the whole stack of the running thread, from where a signal interrupted it if one did.
  Found capture();

  CallStackIndex at_function(const void* function);

  /// Returns the frame that holds `address`, in the stack of a thread that stopped at `caller`.
  [[nodiscard]] std::optional<FrameExtent> frame_around(Caller caller, Stack stack,
                                                        std::uintptr_t address) const;

  /// Returns what it has learned, for a copy of this object in another process with the same
  /// modules.
  [[nodiscard]] std::span<const char> learned_nodes() const {
    return {reinterpret_cast<const char*>(nodes_.data()), nodes_.size() * sizeof(Node)};
  }
  void take_learned_nodes(std::span<const char> learned_nodes);

 private:
  struct Node {
    std::uintptr_t return_address = 0;
    std::uint32_t parent = kNone;
    std::uint32_t last_child = kNone;
    std::uint32_t frame_size = 0;  // 0 where the place ends
    std::uint32_t gap = 0;         // what a probe has put between the return address and the frame
    std::uint32_t frame_pointer = 0;  // its distance from the return address, if it is in the frame
    bool varies = false;              // the frame is realigned or has an alloca
    bool is_in_runtime = false;       // so that its stack leaves it out
    Found call_stack;
  };

  [[nodiscard]] std::uint32_t find(std::uint32_t parent, std::uintptr_t return_address) const;
  std::uint32_t find_or_add(std::uint32_t parent, std::uintptr_t return_address);
  void enter_in_table(std::uint32_t node);
  [[gnu::noinline]] Found learn(Caller caller);
  Found announce(std::span<const StackFrame> frames);

  LoadedModules& modules_;
  EventSink& event_sink_;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> table_;  // open addressing, over (parent, return address)
  std::uint32_t call_stacks_ = 0;
  std::size_t modules_announced_ = 0;
};

}  // namespace stressmin
