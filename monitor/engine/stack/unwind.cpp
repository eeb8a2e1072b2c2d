#include "monitor/engine/stack/unwind.hpp"

#include <unwind.h>

#include "monitor/engine/context/trap.hpp"
#include "monitor/engine/thread.hpp"

namespace stressmin {
namespace {

/// Calls `visit(context, slot)` for each frame from the slot `start` on, for as long as it returns
/// true.
template <class Visit>
void walk(std::uintptr_t start, Visit visit) {
  struct Walk {
    std::uintptr_t start;
    Visit& visit;
  } state{start, visit};
  const InterpositionOff interposition_off;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        const Walk& walk = *static_cast<Walk*>(argument);
        const std::uintptr_t slot = _Unwind_GetCFA(context) - sizeof(void*);
        return slot < walk.start || walk.visit(context, slot) ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &state);
}

}  // namespace

std::span<StackFrame> unwind(Caller start, std::span<StackFrame> frames) {
  std::size_t count = 0;
  walk(start.slot(), [&](_Unwind_Context* context, std::uintptr_t slot) {
    int interrupted = 0;
    const std::uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    if (address == 0) return false;
    frames[count++] = {interrupted != 0 ? address + 1 : address, slot, interrupted != 0,
                       cpu::frame_pointer(context)};
    return count < frames.size();
  });
  return frames.first(count);
}

cpu::SavedRegisters registers_at(std::uintptr_t slot) {
  cpu::SavedRegisters registers{};
  walk(slot, [&](_Unwind_Context* context, std::uintptr_t /*slot*/) {
    registers = cpu::saved_registers(context);
    return false;
  });
  return registers;
}

void call_as_if_from(Caller caller, void (*function)(void*), void* argument) {
  std::array<StackFrame, 1> frame;
  if (!caller || unwind(caller, frame).empty()) return function(argument);
  cpu::call_as_if_from(frame[0].return_address, frame[0].slot, registers_at(caller.slot()),
                       function, argument);
}

std::uint64_t hash_thread_state(Caller caller, Stack stack) {
  std::uint64_t hash = 0;
  for (const std::uint64_t value : registers_at(caller.slot())) hash = mix(hash, value);
  if (!stack.contains(caller.slot())) return hash;
  for (std::uintptr_t at = caller.slot(); at < stack.high; at += sizeof hash) {
    hash = mix(hash, *reinterpret_cast<const std::uint64_t*>(at));
  }
  return hash;
}

}  // namespace stressmin
