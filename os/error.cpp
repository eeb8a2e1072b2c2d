#include "os/error.hpp"

#include <cerrno>
#include <cstring>

namespace stressmin {

void throw_system_error(const std::string& what) {
  const char* advice = errno == EMFILE ? "; raise `ulimit -n`, or lower --jobs" : "";
  throw Error(what + ": " + std::strerror(errno) + advice);
}

}  // namespace stressmin
