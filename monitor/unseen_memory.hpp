#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "monitor/heap.hpp"
#include "monitor/slots.hpp"
#include "monitor/thread.hpp"
#include "symbols/loaded_modules.hpp"

namespace stressmin {

/// The memory that code without hooks may change between two steps. A loop that counts there looks
/// just like one that waits, until the memory itself is compared.
class UnseenMemory {
 public:
  UnseenMemory(const LoadedModules& modules, const Heap& heap, const Slots& slots)
      : modules_(modules), heap_(heap), slots_(slots) {}

  void note_instrumented_code() { has_instrumented_code_ = true; }
  void note_rewritten_code() { has_rewritten_code_ = true; }
  [[nodiscard]] bool exists() const;

  void begin_run() { mappings_.clear(); }
  void note_mapping(std::uintptr_t address, std::size_t size) {
    mappings_.push_back({address, address + size});
  }
  void note_unmapping(std::uintptr_t address, std::size_t size);

  /// Of the globals, the heap and the test's own mappings.
  [[nodiscard]] std::uint64_t hash_of_shared() const;
  [[nodiscard]] std::uint64_t hash_of_locals(const Thread& thread, bool with_stack) const;

 private:
  const LoadedModules& modules_;
  const Heap& heap_;
  const Slots& slots_;
  std::vector<AddressRange> mappings_;
  bool has_instrumented_code_ = false;
  bool has_rewritten_code_ = false;
};

}  // namespace stressmin
