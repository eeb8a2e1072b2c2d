#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stressmin::kernel {

/// The entries of a directory that the model makes up.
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
