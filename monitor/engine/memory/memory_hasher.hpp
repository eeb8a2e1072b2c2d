#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "monitor/engine/context/thread_context_pool.hpp"
#include "monitor/engine/memory/heap.hpp"
#include "monitor/engine/thread.hpp"
#include "trace/symbols/loaded_modules.hpp"

namespace stressmin {

/// The memory that code without hooks may change between two steps. A loop that counts there looks
/// just like one that waits, until the memory itself is compared.
class MemoryHasher {
 public:
  MemoryHasher(const LoadedModules& modules, const Heap& heap, const ThreadContextPool& contexts)
      : modules_(modules), heap_(heap), contexts_(contexts) {}

  void begin_run() { mappings_.clear(); }
  void note_mapping(std::uintptr_t address, std::size_t size) {
    mappings_.push_back({address, address + size});
  }
  void note_unmapping(std::uintptr_t address, std::size_t size);

  /// Hashes the globals, those of the C and C++ libraries included, the heap, the test's own
  /// mappings, and the positions in open files.
  [[nodiscard]] std::uint64_t hash_of_shared() const;

  /// Returns the same, with the running thread's thread-locals and the stacks of the others that do
  /// not spin.
  [[nodiscard]] std::uint64_t hash_for(const Thread& running, std::span<Thread* const> live) const;

 private:
  const LoadedModules& modules_;
  const Heap& heap_;
  const ThreadContextPool& contexts_;
  std::vector<AddressRange> mappings_;
};

}  // namespace stressmin
