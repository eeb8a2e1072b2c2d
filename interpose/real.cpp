#include "interpose/real.hpp"

#include <dlfcn.h>

#include <cerrno>

namespace stressmin {

void* find_next_definition(const char* name) {
  const InterpositionOff interposition_off;
  // Before glibc 2.36, a plain lookup finds the condition functions of 2002, with another layout.
  void* found = std::string_view(name).starts_with("pthread_cond_")
                    ? ::dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2")
                    : nullptr;
  return found != nullptr ? found : ::dlsym(RTLD_NEXT, name);
}

int with_errno(int error) {
  if (error == 0) return 0;
  errno = error;
  return -1;
}

void unsupported(const std::string& what) {
  engine->give_up(
      Ending::unsupported,
      "the test " + what + ", which stressmin cannot control; leave that out of the test");
}

}  // namespace stressmin
