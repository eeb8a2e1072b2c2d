#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "monitor/binary/rewriter/instruction.hpp"

namespace stressmin {

/// Moves instructions out to trampolines, where there is room for probes between them.
///
/// The way there is a jump over the first five bytes, or a short jump to a jump nearby. Where
/// neither can be had, it is one byte that is no instruction, and the handler of the resulting
/// SIGILL; that takes some microseconds, and unlike a breakpoint leaves SIGTRAP to the debugger.
/// Return addresses stay the original ones, so exceptions and backtraces never see a trampoline.
class Patcher {
 public:
  static constexpr std::size_t kJumpSize = 5;
  static constexpr std::size_t kShortJumpSize = 2;

  explicit Patcher(std::uintptr_t probe_function) : probe_function_(probe_function) {}

  /// Nothing may enter `code` but at its start. The probes are sorted, and all for that code.
  /// Returns the address of the trampoline.
  std::uintptr_t move_out(std::span<const Instruction> code, std::span<const Probe> probes);

  /// Three ways to get from moved code to its trampoline. A short jump takes two bytes.
  void jump(std::uintptr_t from, std::uintptr_t to);
  void jump_short(std::uintptr_t from, std::uintptr_t to);
  void trap(std::uintptr_t from, std::uintptr_t to);

  /// Puts one more probe before an instruction, which may have been patched already.
  void add_probe(const Probe& probe);

  /// Makes the code read-only again.
  void seal();

  [[nodiscard]] std::uintptr_t trampoline_for(std::uintptr_t trap) const;
  [[nodiscard]] std::uintptr_t original_of(std::uintptr_t address) const;

 private:
  /// Memory for trampolines. It begins with the address of the probe function.
  struct Block {
    std::uintptr_t begin = 0;
    std::uintptr_t next = 0;
    std::uintptr_t end = 0;
    std::vector<std::pair<std::uintptr_t, std::uintptr_t>> originals;  // by the copy's address
  };
  class Assembler;

  Block& room_near(std::uintptr_t address, std::size_t size);
  void write(std::uintptr_t address, std::span<const std::uint8_t> bytes);

  std::uintptr_t probe_function_;
  std::vector<Block> blocks_;
  std::map<std::uintptr_t, std::uintptr_t> traps_;
  std::set<std::uintptr_t> open_pages_;
};

}  // namespace stressmin
