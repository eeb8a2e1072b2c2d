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

LocationId location_of(const Run& run, const Event& event) {
  if (event.call_stack == kNone) return LocationId::none;
  const CallStack& stack = run.call_stacks[event.call_stack];
  if (!is_plain_access(event.kind) || stack.frames.empty()) return location_of(stack);
  const CodeAddress call = stack.frames.front();
  const Module& module = run.modules[call.module];
  const std::uint64_t first_page = module.begin - module.begin % kPageOffsets;
  return LocationId{static_cast<std::uint32_t>(module.bias + call.offset + 1 - first_page) +
                    first_location_in_module(call.module)};
}

}  // namespace stressmin
