#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "symbols/loaded_modules.hpp"

namespace stressmin {

/// The writable memory of a freshly forked worker, so that each of its runs starts from the same.
///
/// That is all of it but the runtime's own: the program's globals, and those of every library, libc
/// included. Putting back all of that would take longer than a small run, so only the pages that
/// have ever been written are. After a fork the first write to any page faults, and the kernel says
/// which pages are no longer shared, so they are looked for only when the fault count has moved.
class Snapshot {
 public:
  explicit Snapshot(const LoadedModules& modules);

  /// Returns false if the process has changed beyond repair.
  [[nodiscard]] bool restore();

 private:
  struct Mapping {
    std::uintptr_t begin;
    std::vector<std::byte> copy;
  };

  struct Stretch {
    std::byte* at;
    const std::byte* copy;
    std::size_t size;
  };

  void add(std::uintptr_t begin, std::uintptr_t end);
  void find_written_pages();

  const LoadedModules& modules_;
  std::vector<Mapping> mappings_;
  std::size_t size_ = 0;
  std::vector<Stretch> written_;
  long faults_ = -1;
};

}  // namespace stressmin
