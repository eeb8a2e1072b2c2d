#pragma once

#include <span>
#include <vector>

#include "monitor/binary/rewriter/instruction.hpp"
#include "trace/run.hpp"
#include "trace/symbols/elf_file.hpp"

namespace stressmin {

/// The decoded functions of one loaded module, and where control can enter them.
///
/// A jump that replaces several instructions breaks any other way into the middle of them. So
/// whatever might be such a way counts as one: a branch, a return, a landing pad, a symbol, any
/// word of data that points into the code, and any entry of what could be a table of a `switch`.
class ModuleCode {
 public:
  struct Function {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;                 // with the padding after it
    std::vector<Instruction> instructions;  // those that could be decoded
    bool is_skipped = false;                // by the filter
    bool is_opaque = false;  // it may hold data, or jump to addresses that it computes
  };

  /// With a filter, only the functions in which it takes some instruction keep their instructions.
  using Filter = bool (*)(const Instruction&);
  ModuleCode(const Module& module, ElfFile& file, Filter filter = nullptr);

  [[nodiscard]] std::span<Function> functions() { return functions_; }
  [[nodiscard]] bool is_empty() const { return functions_.empty(); }
  /// Returns the function that holds the address, or null.
  Function* function_at(std::uintptr_t address);
  [[nodiscard]] bool is_entered_at(std::uintptr_t address) const;

  /// Returns the module's addresses below this are never written once it is loaded.
  [[nodiscard]] std::uintptr_t end_of_constants() const { return end_of_constants_; }
  [[nodiscard]] std::uint64_t unlisted_bytes() const { return unlisted_bytes_; }

 private:
  void read_segments(const Module& module, const ElfFile& file);
  void follow_references(Function& function);
  void follow_table(std::uintptr_t table);
  /// Returns whether the address is in the code, or at its very end, where a case that cannot
  /// happen may point.
  bool note_entrance(std::uintptr_t address);

  std::vector<Function> functions_;
  std::vector<std::span<const std::byte>> data_;
  std::vector<std::uintptr_t> entrances_;  // sorted
  std::uintptr_t end_of_constants_ = 0;
  std::uint64_t unlisted_bytes_ = 0;
};

}  // namespace stressmin
