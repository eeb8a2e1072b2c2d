#pragma once

#include <cstdint>
#include <optional>

#include "monitor/binary/probe.hpp"

namespace stressmin {

/// What the rewriter needs to know of one instruction. Addresses are those of this process.
struct Instruction {
  enum class Flow : std::uint8_t { onward, branch, jump, call, stop };
  enum class Memory : std::uint8_t {
    untouched,  // or only its thread's own thread-locals
    frame,      // through the stack pointer
    any,
    special,  // It touches none, but is worth a probe, as `pause` is.
    unknown,  // in a way that no probe can describe
  };
  static constexpr std::uint8_t kAlways = 0xff;

  [[nodiscard]] std::uintptr_t address() const { return access.instruction; }
  [[nodiscard]] std::uintptr_t end() const { return address() + length; }

  Probe access;
  std::uintptr_t target = 0;     // of a direct branch, jump or call
  std::uintptr_t mentioned = 0;  // what it may be using as an address
  // One bit for each general register and then each SSE one, without those that only make an
  // address.
  std::uint32_t registers_read = 0;
  std::uint32_t registers_written = 0;
  std::uint8_t length = 0;
  std::uint8_t relative_at = 0;  // the position of its displacement from the next instruction
  std::uint8_t modrm_at = 0;
  std::uint8_t condition = kAlways;  // of a branch or a conditional move
  Flow flow = Flow::onward;
  Memory memory = Memory::untouched;
  bool is_padding = false;
  bool is_movable = true;
  bool is_compare_exchange = false;
  bool is_addition = false;
  bool uses_wide_registers = false;
};

/// Returns nothing if the bytes before `limit` are no instruction.
std::optional<Instruction> decode(std::uintptr_t address, std::uintptr_t limit);

}  // namespace stressmin
