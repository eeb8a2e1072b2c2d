#include "os/error.hpp"

#include <cerrno>
#include <cstring>

namespace stressmin {

void throw_system_error(const std::string& what) {
  throw Error(what + ": " + std::strerror(errno));
}

}  // namespace stressmin
