// Calls of the functions that a settings file declares (sections 2.2 and 2.6 of the binary paper).
//
// A function may leave by a jump into any other, so its own `ret`s say nothing. Its return is seen
// where the caller goes on, by the stack pointer that a shadow stack has remembered.
//
// The function really runs, and stays the authority on what it means. A lock also has a shadow
// lock, so that a thread waits for it as for a mutex, without spinning. But the compiler may have
// inlined some of the releases, so no thread waits for a shadow lock for long, and one that has
// been wrong is not waited for again.

#include "monitor/binary/declared.hpp"

#include <unordered_map>
#include <vector>

#include "monitor/binary/watching.hpp"
#include "monitor/engine/calls.hpp"
#include "monitor/engine/engine.hpp"
#include "monitor/engine/run_local.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using Role = DeclaredFunction::Role;

/// 10,000 steps.
constexpr std::chrono::microseconds kLongestShadowWait{100};

constexpr std::array kArgumentRegisters = {Register::rdi, Register::rsi, Register::rdx,
                                           Register::rcx, Register::r8,  Register::r9};

/// The object of functions that have none.
constinit const char only_object = 0;

struct Activation {
  const DeclaredFunction* function = nullptr;
  const void* object = nullptr;
  std::uintptr_t slot = 0;  // of its return address
  std::uintptr_t return_address = 0;
  bool is_contested = false;
};

struct ShadowLock {
  WaitCondition wait_condition;
  std::uint32_t entries = 0;
  bool is_trusted = true;
};

constinit const std::vector<DeclaredFunction>* declared_functions = nullptr;

struct Calls {
  std::vector<std::vector<Activation>> stacks;  // by thread
  std::unordered_map<const void*, ShadowLock> locks;
  /// In half of the runs, threads do not block on the shadow lock. Otherwise the shadow would
  /// enforce mutual exclusion itself, and hide a bug in the user's lock.
  bool tests_locks = false;
};

constinit RunLocal<Calls> declared_calls;

std::vector<Activation>& shadow_stack_of(const Thread& thread) {
  if (thread.index >= declared_calls->stacks.size())
    declared_calls->stacks.resize(thread.index + 1);
  return declared_calls->stacks[thread.index];
}

/// Returns text such as "transfer(0x4040, 200)"
std::string text_of(const DeclaredFunction& function, MachineState& state) {
  std::string text = function.name.substr(0, function.name.find('(')).append("(");
  for (std::size_t i = 0; i < function.argument; ++i) {
    const std::uint64_t value = state[kArgumentRegisters.at(i)];
    const auto number = static_cast<std::int32_t>(value);
    const bool is_number =
        value <= UINT32_MAX || std::cmp_equal(number, static_cast<std::int64_t>(value));
    text.append(i == 0 ? "" : ", ")
        .append(is_number ? std::to_string(number) : in_hexadecimal(value));
  }
  return text.append(")");
}

void take(Thread& self, ShadowLock& lock) {
  lock.entries = lock.wait_condition.is_open() || lock.wait_condition.holder() != self.index
                     ? 1
                     : lock.entries + 1;
  lock.wait_condition.close(self.index);
  engine->condition_changed(lock.wait_condition);
  engine->emit(self, 0, 0, kDeclared);
}

bool wait_for(Thread& self, const ShadowLock& lock, const void* object, Caller caller) {
  if (!declared_calls->tests_locks)
    return engine->await(self, EventKind::lock, object, caller, lock.wait_condition,
                         engine->clock().after(kLongestShadowWait)) == WaitResult::ready;
  engine->step(self, EventKind::lock, object, caller);
  return lock.wait_condition.is_open();
}

/// Returns false if the shadow lock did not come free.
bool begin_acquire(Thread& self, const void* object, Caller caller) {
  ShadowLock& lock = declared_calls->locks[object];
  if (!lock.is_trusted ||
      (!lock.wait_condition.is_open() && lock.wait_condition.holder() == self.index)) {
    engine->step(self, EventKind::lock, object, caller);
  } else if (!wait_for(self, lock, object, caller)) {
    engine->emit(self, 0, 0, kInternal | kFailed);
    self.own_lock_wait = {&lock.wait_condition, reinterpret_cast<std::uintptr_t>(object),
                          self.call_stack};
    return false;
  }
  take(self, lock);
  return true;
}

void end_acquire(Thread& self, const Activation& activation, Caller caller) {
  if (activation.is_contested) {
    self.own_lock_wait = {};
    engine->step(self, EventKind::lock, activation.object, caller);
    ShadowLock& lock = declared_calls->locks[activation.object];
    lock.is_trusted &= lock.wait_condition.is_open();
    take(self, lock);
  }
  // A thread may have had the real lock since the shadow lock was taken.
  engine->analysis().note_implied(self, EventKind::acquire, activation.object);
}

void begin_release(Thread& self, const void* object, Caller caller) {
  engine->step(self, EventKind::unlock, object, caller);
  ShadowLock& lock = declared_calls->locks[object];
  if (lock.wait_condition.holder() != self.index || --lock.entries == 0) lock.wait_condition.open();
  engine->condition_changed(lock.wait_condition);
  engine->emit(self, 0, 0, kDeclared);
}

void declared_step(Thread& self, EventKind kind, const void* object, Caller caller) {
  engine->step(self, kind, object, caller);
  engine->emit(self, kNone, 0, kDeclared);
}

void begin(Thread& self, Activation& activation, MachineState& state) {
  const Caller caller = Caller::at(activation.slot);
  switch (activation.function->role) {
    case Role::acquire:
      activation.is_contested = !begin_acquire(self, activation.object, caller);
      break;
    case Role::release: begin_release(self, activation.object, caller); break;
    case Role::wait: declared_step(self, EventKind::wait, activation.object, caller); break;
    case Role::signal:
      declared_step(self, EventKind::notify, activation.object, caller);
      engine->analysis().note_implied(self, EventKind::release, activation.object);
      break;
    case Role::show:
      engine->step(self, EventKind::label_begin, nullptr, caller);
      engine->emit(self);
      if (EventRecorder* recorder = engine->recorder())
        recorder->event().value = recorder->add_label(text_of(*activation.function, state));
      return;
  }
  self.scopes.enter(Scope::primitive);
}

void end(Thread& self, const Activation& activation, Caller caller) {
  const Role role = activation.function->role;
  if (role == Role::show) return declared_step(self, EventKind::label_end, nullptr, caller);
  self.scopes.leave(Scope::primitive);
  if (role == Role::acquire) end_acquire(self, activation, caller);
  if (role != Role::wait) return;
  declared_step(self, EventKind::wake, activation.object, caller);
  engine->analysis().note_implied(self, EventKind::acquire, activation.object);
}

/// Ends the calls that are over. An exception or a longjmp may have left some unseen.
void end_calls_below(Thread& self, std::uintptr_t stack_pointer, Caller caller) {
  while (!shadow_stack_of(self).empty()) {
    const Activation last = shadow_stack_of(self).back();
    if (last.slot >= stack_pointer && Caller::at(last.slot).return_address() == last.return_address)
      return;
    shadow_stack_of(self).pop_back();
    end(self, last, caller);
  }
}

std::uint64_t hash_of_registers(const MachineState& state) {
  std::uint64_t hash = 0;
  for (const std::uint64_t value : state.registers) hash = hash * kGoldenRatio + value;
  return hash;
}

}  // namespace

void declare_functions(std::span<const DeclaredFunction> functions) {
  declared_functions = new std::vector(functions.begin(), functions.end());
}

void draw_lock_policy(Thread& main) {
  // Once a run has used `declared_calls`, it can have no checkpoint.
  if (declared_functions == nullptr || declared_functions->empty()) return;
  declared_calls->tests_locks =
      std::ranges::count(*declared_functions, Role::acquire, &DeclaredFunction::role) > 0 &&
      draw_pick(main, 2) == 1;
}

void enter_declared(Thread& self, MachineState& state, std::size_t number) {
  const DeclaredFunction& function = (*declared_functions)[number];
  const Caller caller = Caller::at(state[Register::rsp]);
  self.loop.scratch_registers = hash_of_registers(state);
  end_calls_below(self, caller.slot(), caller);
  // A loop can lead back to a function's first instruction.
  const bool is_new = std::ranges::none_of(shadow_stack_of(self), [&](const Activation& known) {
    return known.slot == caller.slot() && known.function == &function;
  });
  if (is_new) {
    watch_return_to(caller.return_address());
    Activation activation{&function, &only_object, caller.slot(), caller.return_address()};
    if (function.argument != 0)
      activation.object =
          reinterpret_cast<const void*>(state[kArgumentRegisters.at(function.argument - 1)]);
    begin(self, activation, state);
    shadow_stack_of(self).push_back(activation);
  }
  self.loop.scratch_registers = 0;
}

void return_from_declared(Thread& self, MachineState& state) {
  // After a return, the address is still below the stack pointer. A jump may lead here too.
  const Caller caller = Caller::at(state[Register::rsp] - sizeof(void*));
  if (caller.return_address() != --state.return_address) return;
  self.loop.scratch_registers = hash_of_registers(state);
  end_calls_below(self, state[Register::rsp], caller);
  self.loop.scratch_registers = 0;
}

}  // namespace stressmin
