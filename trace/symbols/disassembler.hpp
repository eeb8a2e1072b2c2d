#pragma once

#include <map>
#include <optional>
#include <string>

#include "trace/symbols/unwind_table.hpp"

namespace stressmin {

/// Spells out the instructions of one module, for reports on code without debug information.
class Disassembler {
 public:
  struct Line {
    std::uint64_t address = 0;
    std::string text;  // "add dword ptr [0x4040], 0x3", "call pthread_mutex_lock"
  };

  explicit Disassembler(ElfFile& file);

  /// Returns the instruction that holds the byte at `address`.
  std::optional<Line> line_at(std::uint64_t address);

 private:
  /// Returns what a call or a jump at `address` leads to, if that has a name.
  std::string name_of_target(std::uint64_t address, bool is_in_stub);

  ElfFile& file_;
  std::vector<FunctionExtent> functions_;
  std::map<std::uint64_t, std::string> imports_;
};

}  // namespace stressmin
