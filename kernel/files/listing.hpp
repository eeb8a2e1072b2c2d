#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stressmin::kernel {

/// The entries of a directory as a run with private files sees them.
struct Listing {
  struct Entry {
    std::uint64_t inode;
    unsigned char type;
    std::string name;
  };

  std::vector<Entry> entries;
  std::size_t position = 0;
};

}  // namespace stressmin::kernel
