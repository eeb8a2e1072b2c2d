#include "harness/driver/launch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace stressmin {

SharedLedger::SharedLedger() : memory_(::memfd_create("stressmin", MFD_CLOEXEC)) {
  void* mapping = memory_ && ::ftruncate(memory_.number(), sizeof(Ledger)) == 0
                      ? ::mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_NORESERVE, memory_.number(), 0)
                      : MAP_FAILED;
  if (mapping == MAP_FAILED)
    throw_system_error("cannot reserve memory for recording (see `ulimit -v` and -f)");
  ledger_ = static_cast<Ledger*>(mapping);
}

SharedLedger::~SharedLedger() { ::munmap(ledger_, sizeof(Ledger)); }

int bequeath(int descriptor) {
  // High, so that the test's own descriptors get the numbers that they would get without stressmin.
  constexpr int kFirstPrivateDescriptor = 200;
  return ::fcntl(descriptor, F_DUPFD, kFirstPrivateDescriptor);
}

std::string control_for(int ledger, int socket) {
  const bool bind_now_is_ours = std::getenv("LD_BIND_NOW") == nullptr;
  return fmt::format("{} {} {:d}", bequeath(ledger), socket < 0 ? -1 : bequeath(socket),
                     bind_now_is_ours);
}

}  // namespace stressmin
