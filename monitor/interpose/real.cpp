#include "monitor/interpose/real.hpp"

#include <dlfcn.h>

#include <cerrno>

namespace stressmin {

namespace {

constinit NextDefinition* last_definition = nullptr;

}  // namespace

void* NextDefinition::find() {
  const InterpositionOff interposition_off;
  // Before glibc 2.36, a plain lookup finds the condition functions of 2002, with another layout.
  void* found = std::string_view(name).starts_with("pthread_cond_")
                    ? ::dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2")
                    : nullptr;
  address.store(found != nullptr ? found : ::dlsym(RTLD_NEXT, name), std::memory_order_relaxed);
  return address.load(std::memory_order_relaxed);
}

bool NextDefinition::enlist() {
  previous = std::exchange(last_definition, this);
  return true;
}

void find_all_definitions() {
  for (NextDefinition* each = last_definition; each != nullptr; each = each->previous) each->find();
  ::dlerror();  // An older libc lacks some of them.
}

long with_errno_of(long result) {
  constexpr long kHighestErrno = 4095;
  return result < 0 && result >= -kHighestErrno ? with_errno(static_cast<int>(-result)) : result;
}

int with_errno(int error) {
  if (error == 0) return 0;
  errno = error;
  return -1;
}

}  // namespace stressmin
