#include "replay/plan/hold.hpp"

#include <algorithm>

namespace stressmin {

LocationId location_of(const CallStack& stack) {
  if (stack.frames.empty()) return LocationId::none;
  // A frame has the address of its call, which lies just before the return address.
  return location_of(stack.stack_hash, (stack.frames.front().offset + 1) % kPageOffsets);
}

LocationId location_of(const Run& run, StackHash stack_hash) {
  const auto stack = std::ranges::find(run.call_stacks, stack_hash, &CallStack::stack_hash);
  return stack == run.call_stacks.end() ? LocationId::none : location_of(*stack);
}

}  // namespace stressmin
