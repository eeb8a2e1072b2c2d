#pragma once

#include <vector>

#include "monitor/engine/memory/address_space.hpp"

namespace stressmin::kernel {

/// Says that this memory has become a private mapping of a file, which the test must not notice.
void note_remapped(std::vector<AddressRange> memory);

}  // namespace stressmin::kernel
