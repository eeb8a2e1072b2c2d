// Random numbers. Each belongs to the call that drew it, so it survives the removal of others.

#include <sys/random.h>
#include <unistd.h>

#include <sys/auxv.h>
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "monitor/engine/calls.hpp"
#include "monitor/interpose/real.hpp"
#include "monitor/kernel/threads.hpp"

// Allocators call getauxval while dlsym calls them, so it cannot be looked up.
extern "C" unsigned long __getauxval(unsigned long type);

namespace stressmin {
namespace {

/// rand() and its kin really run, because a program may rely on the sequence that its seed gives.
template <class Number>
Number recorded(Number fresh) {
  if (this_thread == nullptr) return fresh;
  return static_cast<Number>(draw_recorded(*this_thread, static_cast<std::uint32_t>(fresh)));
}

}  // namespace

STRESSMIN_EXPORT int rand() noexcept { return recorded(REAL(rand)()); }
STRESSMIN_EXPORT long random() noexcept { return recorded(REAL(random)()); }
STRESSMIN_EXPORT long lrand48() noexcept { return recorded(REAL(lrand48)()); }

STRESSMIN_EXPORT ssize_t getrandom(void* buffer, std::size_t size, unsigned flags) {
  if (this_thread == nullptr) return REAL(getrandom)(buffer, size, flags);
  engine->set_up().offer_checkpoint();
  kernel::fill_with_entropy(*this_thread, {static_cast<std::byte*>(buffer), size});
  return static_cast<ssize_t>(size);
}

STRESSMIN_EXPORT int getentropy(void* buffer, std::size_t size) {
  constexpr std::size_t kLargestRequest = 256;
  if (this_thread == nullptr || size > kLargestRequest) return REAL(getentropy)(buffer, size);
  engine->set_up().offer_checkpoint();
  kernel::fill_with_entropy(*this_thread, {static_cast<std::byte*>(buffer), size});
  return 0;
}

STRESSMIN_EXPORT std::uint32_t arc4random() noexcept {
  if (this_thread == nullptr) return REAL(arc4random)();
  engine->set_up().offer_checkpoint();
  return static_cast<std::uint32_t>(draw_entropy(*this_thread));
}

STRESSMIN_EXPORT std::uint32_t arc4random_uniform(std::uint32_t bound) noexcept {
  if (this_thread == nullptr) return REAL(arc4random_uniform)(bound);
  engine->set_up().offer_checkpoint();
  return scale(draw_entropy(*this_thread), bound);
}

STRESSMIN_EXPORT void arc4random_buf(void* buffer, std::size_t size) noexcept {
  if (this_thread == nullptr) return REAL(arc4random_buf)(buffer, size);
  engine->set_up().offer_checkpoint();
  kernel::fill_with_entropy(*this_thread, {static_cast<std::byte*>(buffer), size});
}

/// The bytes of AT_RANDOM follow the seed.
STRESSMIN_EXPORT unsigned long getauxval(unsigned long type) noexcept {
  if (type == AT_RANDOM && this_thread != nullptr) engine->set_up().forbid_checkpoints();
  return __getauxval(type);
}

/// std::random_device::_M_getval(), which would ask the processor.
STRESSMIN_EXPORT unsigned _ZNSt13random_device9_M_getvalEv(void* device) {
  if (this_thread == nullptr) return REAL(_ZNSt13random_device9_M_getvalEv)(device);
  engine->set_up().offer_checkpoint();
  return static_cast<unsigned>(draw_entropy(*this_thread));
}

/// The linker sends the same here, also where libstdc++ is linked statically.
STRESSMIN_EXPORT unsigned __wrap__ZNSt13random_device9_M_getvalEv() {
  unsigned value = 0;
  if (this_thread != nullptr) {
    engine->set_up().offer_checkpoint();
    return static_cast<unsigned>(draw_entropy(*this_thread));
  }
  if (::getentropy(&value, sizeof value) != 0) std::abort();
  return value;
}

}  // namespace stressmin
