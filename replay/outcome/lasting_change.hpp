#pragma once

#include <cstdint>

namespace stressmin {

/// Something that a run has done and that cannot be undone, so that the next needs a new process.
enum class LastingChange : std::uint8_t {
  none,
  process,      // It has started one.
  library,      // It has loaded one.
  setting,      // It has changed the process's limits, user, group or the like.
  descriptors,  // It has closed a whole range of them.
  mapping,      // It has unmapped or protected memory that it had not mapped itself.
  system_call,  // It has made one that is not modelled.
  unsupported,  // The system does not let the memory be put back, or calls be trapped.
};

}  // namespace stressmin
