#include "monitor/context/fiber.hpp"

#include <boost/fiber/context.hpp>

#include "monitor/context/cpu.hpp"

namespace stressmin {
namespace {

std::uintptr_t home_thread_pointer = 0;

/// Boost's StackAllocator, for a stack that exists already.
struct GivenStack {
  Stack stack;

  [[nodiscard]] boost::context::stack_context allocate() const {
    boost::context::stack_context context;
    context.size = stack.high - stack.low;
    context.sp = reinterpret_cast<void*>(stack.high);
    return context;
  }
  void deallocate(boost::context::stack_context& /*context*/) const {}
};

}  // namespace

Fiber::Fiber(Stack stack, std::uintptr_t thread_pointer, void (*entry)(void*), void* argument)
    : context_(
          boost::fibers::make_worker_context(boost::fibers::launch::post, GivenStack{stack}, [=] {
            cpu::set_thread_pointer(thread_pointer);
            cpu::call_as_outermost(entry, argument);
          }).detach()) {}

Fiber Fiber::home() {
  home_thread_pointer = cpu::thread_pointer();
  Fiber fiber;
  fiber.context_ = boost::fibers::context::active();
  return fiber;
}

void Fiber::resume() const {
  const HomeStorage home;  // where Boost keeps its active context
  context_->resume();
}

HomeStorage::HomeStorage() : previous_(cpu::thread_pointer()) {
  cpu::set_thread_pointer(home_thread_pointer);
}

HomeStorage::~HomeStorage() { cpu::set_thread_pointer(previous_); }

}  // namespace stressmin
