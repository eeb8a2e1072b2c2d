#include "monitor/kernel/signals/stacks.hpp"

#include <cerrno>
#include <csignal>

#include "monitor/kernel/handlers.hpp"

namespace stressmin::kernel {
namespace {

/// The hooks in a handler need more room than a program allows for. A smaller stack than this is
/// replaced by a spare one of this size.
constexpr std::size_t kLeastRoomForHooks = 64 * 1024;

constexpr std::size_t kLeastSignalStack = 2048;  // the kernel's MINSIGSTKSZ

Stack stack_in_use(const Thread& self) {
  if (self.spare_signal_stack.empty()) return self.signal_stack;
  const auto low = reinterpret_cast<std::uintptr_t>(self.spare_signal_stack.data());
  return {low, low + self.spare_signal_stack.size()};
}

}  // namespace

std::uintptr_t enter_alternate_stack(Thread& self, std::uintptr_t interrupted) {
  const Stack given = self.signal_stack;
  if (given.high == 0 || stack_in_use(self).contains(interrupted)) return 0;
  if (given.high - given.low < kLeastRoomForHooks)
    self.spare_signal_stack.resize(kLeastRoomForHooks);
  engine->state().switches_stacks = true;
  return stack_in_use(self).high;
}

long sys_sigaltstack(SystemCall& call) {
  Thread& self = call.self;
  const Stack before = self.signal_stack;
  const Stack used = stack_in_use(self);
  const bool is_on_it = used.contains(reinterpret_cast<std::uintptr_t>(&used));
  if (const auto* given = call.get<const stack_t*>(0)) {
    const bool disables = (given->ss_flags & SS_DISABLE) != 0;
    if (is_on_it) return -EPERM;
    if (!disables && given->ss_size < kLeastSignalStack) return -ENOMEM;
    const auto low = reinterpret_cast<std::uintptr_t>(given->ss_sp);
    self.signal_stack = disables ? Stack() : Stack{low, low + given->ss_size};
    self.spare_signal_stack.clear();
  }
  if (auto* previous = call.get<stack_t*>(1)) {
    *previous = {reinterpret_cast<void*>(before.low),
                 before.high == 0 ? SS_DISABLE
                 : is_on_it       ? SS_ONSTACK
                                  : 0,
                 before.high - before.low};
  }
  return 0;
}

}  // namespace stressmin::kernel
