#include "monitor/engine/context/fiber.hpp"

#include <boost/context/detail/fcontext.hpp>
#include <new>
#include <utility>

#include "monitor/engine/context/cpu.hpp"

namespace stressmin {
namespace {

namespace fcontext = boost::context::detail;

std::uintptr_t home_thread_pointer = 0;
fcontext::fcontext_t home_context = nullptr;
fcontext::fcontext_t* running_context = &home_context;
std::uint16_t x87_flags_at_switch = 0;

/// What Boost's switch leaves as it is.
struct ThreadRegisters {
  void restore() const {
    cpu::set_thread_pointer(thread_pointer);
    if (x87_flags_at_switch != x87_flags) [[unlikely]] {
      cpu::set_x87_flags(x87_flags);
    }
  }

  std::uintptr_t thread_pointer = cpu::thread_pointer();
  std::uint16_t x87_flags = cpu::x87_flags();
};

/// This lies at the top of a fiber's stack.
struct Beginning {
  fcontext::fcontext_t context;
  ThreadRegisters registers;
  void (*entry)(void*);
  void* argument;
};

/// Only the fiber that is resumed learns where the other has stopped.
void note_departure(fcontext::transfer_t from) {
  *static_cast<fcontext::fcontext_t*>(from.data) = from.fctx;
}

void begin_fiber(fcontext::transfer_t from) {
  note_departure(from);
  const Beginning& beginning = *reinterpret_cast<Beginning*>(running_context);
  beginning.registers.restore();
  cpu::call_as_outermost(beginning.entry, beginning.argument);
}

}  // namespace

Fiber::Fiber(Stack stack, std::uintptr_t thread_pointer, void (*entry)(void*), void* argument) {
  const std::uintptr_t top =
      (stack.high - sizeof(Beginning)) / alignof(Beginning) * alignof(Beginning);
  auto* place = reinterpret_cast<void*>(top);
  const auto context = fcontext::make_fcontext(place, top - stack.low, begin_fiber);
  context_ = &(new (place) Beginning{context, {thread_pointer}, entry, argument})->context;
}

Fiber Fiber::home() {
  home_thread_pointer = cpu::thread_pointer();
  Fiber fiber;
  fiber.context_ = &home_context;
  return fiber;
}

void Fiber::resume() const {
  const ThreadRegisters own;
  x87_flags_at_switch = own.x87_flags;
  note_departure(fcontext::jump_fcontext(*context_, std::exchange(running_context, context_)));
  own.restore();
}

HomeStorage::HomeStorage() : previous_(cpu::thread_pointer()) {
  cpu::set_thread_pointer(home_thread_pointer);
}

HomeStorage::~HomeStorage() { cpu::set_thread_pointer(previous_); }

}  // namespace stressmin
