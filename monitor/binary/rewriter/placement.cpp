#include "monitor/binary/rewriter/placement.hpp"
#include "monitor/binary/marks.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

namespace stressmin {
namespace {

using Memory = Instruction::Memory;

constexpr std::size_t kLongestWaitingLoop = 16;

bool has_frame_pointer(const ModuleCode::Function& function) {
  constexpr std::string_view kBranchTarget = "\xf3\x0f\x1e\xfa";  // endbr64
  constexpr std::string_view kPrologue = "\x55\x48\x89\xe5";      // push rbp; mov rbp, rsp
  std::string_view code(reinterpret_cast<const char*>(function.begin),
                        function.end - function.begin);
  if (code.starts_with(kBranchTarget)) code.remove_prefix(kBranchTarget.size());
  return code.starts_with(kPrologue);
}

/// Follows values from loads to stores, straight through the function. A place in memory is known
/// by its displacement alone, because unoptimized code loads the pointer again for each use.
class ValueFlow {
 public:
  /// Returns whether the instruction stores what was computed from a load of the same place.
  bool writes_back(const Instruction& instruction, bool is_shared) {
    constexpr std::uint32_t kLostInACall = 0xffff'0fc7;
    std::optional<std::int64_t> source;
    for (unsigned left = instruction.registers_read; left != 0 && !source; left &= left - 1)
      source = sources_.at(std::countr_zero(left));
    const bool is_store = is_shared && instruction.access.kind == Probe::Kind::write;
    if (is_shared && instruction.access.kind == Probe::Kind::read)
      source = instruction.access.displacement;

    const bool is_call = instruction.flow == Instruction::Flow::call;
    for (unsigned left = is_call ? kLostInACall : instruction.registers_written; left != 0;
         left &= left - 1) {
      sources_.at(std::countr_zero(left)) = is_call ? std::nullopt : source;
    }
    if (instruction.flow == Instruction::Flow::stop || instruction.flow == Instruction::Flow::jump)
      sources_ = {};
    return is_store && source == instruction.access.displacement;
  }

 private:
  std::array<std::optional<std::int64_t>, 32> sources_;
};

/// A loop with no call, no shared access and no variable that it carries from turn to turn can only
/// be waiting for another thread to write into its frame. Without a probe, that thread would never
/// run.
void expose_if_waiting(std::span<const Instruction> loop, std::span<Memory> memory) {
  std::vector<std::size_t> inputs;
  std::vector<std::int64_t> temporaries;
  for (std::size_t i = 0; i < loop.size(); ++i) {
    const Probe& access = loop[i].access;
    if (memory[i] == Memory::any || loop[i].flow == Instruction::Flow::call) return;
    if (memory[i] != Memory::frame) continue;
    const auto is_here = [&](std::size_t input) {
      return loop[input].access.displacement == access.displacement;
    };
    if (access.index != Register::none) return;
    if (access.kind == Probe::Kind::write && std::ranges::none_of(inputs, is_here)) {
      temporaries.push_back(access.displacement);
    } else if (access.kind != Probe::Kind::read) {
      return;
    } else if (std::ranges::count(temporaries, access.displacement) == 0) {
      inputs.push_back(i);
    }
  }
  for (const std::size_t input : inputs) memory[input] = Memory::any;
}

void expose_waiting_loops(std::span<const Instruction> code, std::span<Memory> memory) {
  for (std::size_t end = 1; end <= code.size(); ++end) {
    for (std::size_t size = 1;
         size <= std::min(end, kLongestWaitingLoop) && code[end - 1].target != 0; ++size) {
      if (code[end - size].address() == code[end - 1].target)
        expose_if_waiting(code.subspan(end - size, size), memory.subspan(end - size, size));
    }
  }
}

}  // namespace

std::vector<Probe> probes_for_memory(const ModuleCode::Function& function, const Module& module,
                                     std::uintptr_t end_of_constants) {
  const std::span<const Instruction> code = function.instructions;
  const bool rbp_is_frame = has_frame_pointer(function);
  std::vector<Memory> memory;
  for (const Instruction& instruction : code) {
    const Probe& access = instruction.access;
    const auto fixed = static_cast<std::uintptr_t>(access.displacement);
    Memory& kind = memory.emplace_back(instruction.memory);
    if (kind == Memory::any && rbp_is_frame && access.base == Register::rbp) kind = Memory::frame;
    if (kind == Memory::frame && access.kind == Probe::Kind::atomic) kind = Memory::any;
    if (access.base == Register::none && access.index == Register::none && fixed >= module.begin &&
        fixed < end_of_constants)
      kind = Memory::untouched;
  }
  expose_waiting_loops(code, memory);

  std::vector<Probe> probes;
  ValueFlow flow;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const bool writes_back = flow.writes_back(code[i], memory[i] == Memory::any);
    if (memory[i] != Memory::any &&
        (memory[i] != Memory::special || code[i].access.kind == Probe::Kind::fence))
      continue;
    probes.push_back(code[i].access);
    if (writes_back) probes.back().kind = Probe::Kind::write_back;
  }
  return probes;
}

std::vector<Probe> probes_beside_hooks(const ModuleCode::Function& function) {
  std::vector<Probe> probes;
  bool is_marked = false;
  for (const Instruction& instruction : function.instructions) {
    if (instruction.is_padding)
      is_marked =
          is_mark(instruction, kOpeningMark) || (is_marked && !is_mark(instruction, kClosingMark));
    Probe probe = instruction.access;
    probe.origin = is_marked ? Probe::Origin::assembly : Probe::Origin::fragment;
    if (instruction.memory == Memory::untouched || instruction.memory == Memory::unknown) continue;
    if (!is_marked) {
      // The counters of --coverage are locked additions to fixed addresses.
      const bool is_counter = instruction.is_addition && probe.base == Register::none;
      if (synchronizes(instruction) && !is_counter) probes.push_back(probe);
      continue;
    }
    // Programs write a move in assembly in order to make it atomic.
    const bool is_word = probe.size <= sizeof(std::uint64_t);
    if (is_word && probe.kind == Probe::Kind::read && instruction.flow == Instruction::Flow::onward)
      probe.kind = Probe::Kind::atomic_load;
    if (is_word && probe.kind == Probe::Kind::write) probe.kind = Probe::Kind::atomic_store;
    probes.push_back(probe);
  }
  return probes;
}

bool is_mark(const Instruction& instruction, std::span<const std::uint8_t> mark) {
  return std::ranges::equal(
      std::span(reinterpret_cast<const std::uint8_t*>(instruction.address()), instruction.length),
      mark);
}

bool synchronizes(const Instruction& instruction) {
  return instruction.memory == Memory::special ? instruction.access.kind != Probe::Kind::fence
                                               : instruction.memory != Memory::untouched &&
                                                     instruction.access.kind == Probe::Kind::atomic;
}

bool needs_probes(const Instruction& instruction) {
  return synchronizes(instruction) || is_mark(instruction, kOpeningMark);
}

}  // namespace stressmin
