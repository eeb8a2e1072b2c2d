#include "monitor/kernel/threads.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <span>

#include "monitor/engine/calls.hpp"
#include "monitor/engine/lifecycle.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/processes/turns.hpp"

namespace stressmin::kernel {
namespace {

/// Applies `act` to the thread that the argument names. Another process's id goes to the kernel.
long on_thread(SystemCall& call, std::size_t argument, auto act) {
  if (Thread* thread = find_thread(call.get<pid_t>(argument))) return act(thread->inherited);
  call.arguments[argument] = real_id_of(call.get<pid_t>(argument));
  return pass_on(call);
}

bool is_allowed(int resource, long wanted) {
  rlimit limit{};
  native(SYS_getrlimit, resource, &limit);
  return native(SYS_geteuid) == 0 || static_cast<rlim_t>(wanted) <= limit.rlim_cur;
}

long set_policy(Inherited& state, int policy, const sched_param* parameters) {
  if (parameters == nullptr) return -EINVAL;
  policy &= ~SCHED_RESET_ON_FORK;
  if (const long error = check_policy(policy, parameters->sched_priority); error != 0) return error;
  state.policy = static_cast<std::uint8_t>(policy);
  state.priority = static_cast<std::uint8_t>(parameters->sched_priority);
  return 0;
}

/// The kernel gives and limits niceness as a distance from this.
constexpr int kBeyondNicest = 20;

}  // namespace

Thread* find_thread(pid_t id) {
  if (id == 0) return &engine->current();
  const std::span<Thread* const> live = engine->threads().live();
  const auto found = std::ranges::find(live, id, &Thread::id);
  return found == live.end() ? nullptr : *found;
}

int core_of(const Thread& thread) {
  unsigned core = thread.context % kCores;
  while ((thread.inherited.affinity >> core & 1) == 0) core = (core + 1) % kCores;
  return static_cast<int>(core);
}

std::uint8_t affinity_from(const void* set, std::size_t size) {
  return size == 0 ? 0 : *static_cast<const std::uint8_t*>(set) & Inherited().affinity;
}

long check_policy(int policy, int priority) {
  const long highest = native(SYS_sched_get_priority_max, policy);
  if (highest < 0 || priority > highest || priority < native(SYS_sched_get_priority_min, policy))
    return -EINVAL;
  return is_allowed(RLIMIT_RTPRIO, priority) ? 0 : -EPERM;
}

std::array<char, 16> name_of(const Thread& thread) {
  std::array<char, 16> name = thread.inherited.name;
  if (name[0] == '\0') native(SYS_prctl, PR_GET_NAME, name.data());
  return name;
}

void fill_with_entropy(Thread& self, std::span<std::byte> bytes) {
  Random random(draw_entropy(self));
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random.bits());
}

long sys_getpid(SystemCall& /*call*/) { return process_id; }
long sys_gettid(SystemCall& call) { return call.self.id; }

long sys_getppid(SystemCall& call) {
  return is_child() ? visible_id_of(static_cast<pid_t>(pass_on(call))) : kVirtualProcessId - 1;
}

long sys_with_process_id(SystemCall& call) {
  call.arguments[0] = real_id_of(call.get<pid_t>(0));
  if (call.number == SYS_prlimit64 && call.arguments[2] != 0) return sys_setrlimit(call);
  return call.number == SYS_setpgid ? pass_on_for_good(call) : pass_on(call);
}

long sys_setrlimit(SystemCall& call) {
  const long result = pass_on_for_good(call);
  rlimit stack{};
  native(SYS_getrlimit, RLIMIT_STACK, &stack);
  lifecycle::raise_stack_limit(stack.rlim_cur);
  return result;
}

long sys_getcpu(SystemCall& call) {
  if (auto* core = call.get<int*>(0)) *core = core_of(call.self);
  if (auto* node = call.get<int*>(1)) *node = 0;
  return 0;
}

long sys_sched_getaffinity(SystemCall& call) {
  return on_thread(call, 0, [&](const Inherited& state) -> long {
    const std::uint64_t cores = state.affinity;
    if (call.get<unsigned>(1) == 0 || call.get<unsigned>(1) % sizeof cores != 0) return -EINVAL;
    std::memcpy(call.get<void*>(2), &cores, sizeof cores);
    return sizeof cores;
  });
}

long sys_sched_setaffinity(SystemCall& call) {
  return on_thread(call, 0, [&](Inherited& state) -> long {
    const std::uint8_t cores = affinity_from(call.get<void*>(2), call.get<unsigned>(1));
    if (cores == 0) return -EINVAL;
    state.affinity = cores;
    return 0;
  });
}

long sys_sched_getscheduler(SystemCall& call) {
  return on_thread(call, 0, [](const Inherited& state) -> long { return state.policy; });
}

long sys_sched_setscheduler(SystemCall& call) {
  return on_thread(call, 0, [&](Inherited& state) {
    return set_policy(state, call.get<int>(1), call.get<sched_param*>(2));
  });
}

long sys_sched_getparam(SystemCall& call) {
  if (call.arguments[1] == 0) return -EINVAL;
  return on_thread(call, 0, [&](const Inherited& state) -> long {
    call.get<sched_param*>(1)->sched_priority = state.priority;
    return 0;
  });
}

long sys_sched_setparam(SystemCall& call) {
  return on_thread(call, 0, [&](Inherited& state) {
    return set_policy(state, state.policy, call.get<sched_param*>(1));
  });
}

long sys_getpriority(SystemCall& call) {
  if (call.get<int>(0) != PRIO_PROCESS) return pass_on(call);
  return on_thread(call, 1,
                   [](const Inherited& state) -> long { return kBeyondNicest - state.nice; });
}

long sys_setpriority(SystemCall& call) {
  if (call.get<int>(0) != PRIO_PROCESS) return pass_on_for_good(call);
  return on_thread(call, 1, [&](Inherited& state) -> long {
    const int nice = std::clamp(call.get<int>(2), -kBeyondNicest, kBeyondNicest - 1);
    if (nice < state.nice && !is_allowed(RLIMIT_NICE, kBeyondNicest - nice)) return -EACCES;
    state.nice = static_cast<std::int8_t>(nice);
    return 0;
  });
}

long sys_prctl(SystemCall& call) {
  auto* name = call.get<char*>(1);
  switch (call.get<int>(0)) {
    case PR_GET_NAME: std::ranges::copy(name_of(call.self), name); return 0;
    case PR_SET_NAME:
      lifecycle::name_thread(call.self, {name, ::strnlen(name, call.self.inherited.name.size())});
      return 0;
    case PR_SET_TIMERSLACK: return 0;
    case PR_SET_SYSCALL_USER_DISPATCH: unsupported("traps its own system calls");
    default: return pass_on_for_good(call);
  }
}

long sys_getrandom(SystemCall& call) {
  fill_with_entropy(call.self, {call.get<std::byte*>(0), call.get<std::size_t>(1)});
  return call.arguments[1];
}

}  // namespace stressmin::kernel
