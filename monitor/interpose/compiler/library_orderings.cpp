// The C++ libraries do a part of some primitives in their own code, where no hook sees it. These
// wrappers tell the race detector of the orderings that it would miss.

#include <cstdint>

#include "monitor/interpose/real.hpp"

#define STRESSMIN_WAIT "_ZNSt8__detail11__wait_implEPKvRNS_16__wait_args_baseE"
#define STRESSMIN_WAIT_UNTIL                                \
  "_ZNSt8__detail17__wait_until_implEPKvRNS_16__wait_args_" \
  "baseERKNSt6chrono8durationIlSt5ratioILl1ELl1000000000EEEE"
#define STRESSMIN_SET_AT_EXIT "_ZNSt13__future_base13_State_baseV211_Make_ready6_M_setEv"
#define STRESSMIN_CALL_ONCE "_ZNSt3__111__call_onceERVmPvPFvS2_E"

namespace stressmin {
namespace {

void order_at(EventKind kind, const volatile void* object) {
  if (this_thread != nullptr)
    engine->analysis().note_implied(*this_thread, kind, const_cast<const void*>(object));
}

}  // namespace

/// What libstdc++'s waits return, in two registers.
struct WaitOutcome {
  std::uint64_t value;
  std::uint64_t flags;
};

/// libstdc++'s __future_base::_State_baseV2::_Make_ready, and the start of the state, as <future>
/// lays them out.
struct MakeReady {
  struct State {
    void* virtual_table;
    void* result;
    unsigned status;
  };

  void* next;
  void* callback;
  State* state;
};

STRESSMIN_EXPORT WaitOutcome wait_in_library(const void* address,
                                             void* arguments) __asm__(STRESSMIN_WAIT);
STRESSMIN_EXPORT WaitOutcome wait_until_in_library(const void* address, void* arguments,
                                                   const void* time) __asm__(STRESSMIN_WAIT_UNTIL);
STRESSMIN_EXPORT void set_at_thread_exit(MakeReady* ready) __asm__(STRESSMIN_SET_AT_EXIT);
STRESSMIN_EXPORT void call_once_in_library(volatile unsigned long* flag, void* argument,
                                           void (*function)(void*)) __asm__(STRESSMIN_CALL_ONCE);

// From GCC 16 on, the load that ends an atomic's wait may be the library's.
WaitOutcome wait_in_library(const void* address, void* arguments) {
  const WaitOutcome outcome = reinterpret_cast<decltype(&wait_in_library)>(
      next_definition<STRESSMIN_WAIT>())(address, arguments);
  order_at(EventKind::acquire, address);
  return outcome;
}

WaitOutcome wait_until_in_library(const void* address, void* arguments, const void* time) {
  const WaitOutcome outcome = reinterpret_cast<decltype(&wait_until_in_library)>(
      next_definition<STRESSMIN_WAIT_UNTIL>())(address, arguments, time);
  order_at(EventKind::acquire, address);
  return outcome;
}

// The library makes the future ready after the thread's destructors or among them, by its version.
void set_at_thread_exit(MakeReady* ready) {
  const Destructor release{[](void* status) { order_at(EventKind::release, status); },
                           &ready->state->status};
  if (this_thread != nullptr)
    this_thread->destructors.insert(this_thread->destructors.begin(), release);
  reinterpret_cast<decltype(&set_at_thread_exit)>(next_definition<STRESSMIN_SET_AT_EXIT>())(ready);
  if (this_thread != nullptr) this_thread->destructors.push_back(release);
}

// libc++ tests the flag inline, and sets it in its own code.
void call_once_in_library(volatile unsigned long* flag, void* argument, void (*function)(void*)) {
  struct Call {
    volatile unsigned long* flag;
    void* argument;
    void (*function)(void*);
  } call{flag, argument, function};
  reinterpret_cast<decltype(&call_once_in_library)>(next_definition<STRESSMIN_CALL_ONCE>())(
      flag, &call, [](void* wrapped) {
        const Call& once = *static_cast<Call*>(wrapped);
        once.function(once.argument);
        order_at(EventKind::release, once.flag);
      });
}

}  // namespace stressmin
