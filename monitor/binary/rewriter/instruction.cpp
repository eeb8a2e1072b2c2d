#include "monitor/binary/rewriter/instruction.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <span>

namespace stressmin {
namespace {

using Operands = std::span<const ZydisDecodedOperand>;
using Kind = Probe::Kind;

bool reads(const ZydisDecodedOperand& operand) {
  return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
}
bool writes(const ZydisDecodedOperand& operand) {
  return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

bool is_any_of(auto value, auto... choices) { return ((value == choices) || ...); }

Register general_register(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64
             ? static_cast<Register>(ZydisRegisterGetId(whole))
             : Register::none;
}

std::uint32_t bit_of(ZydisRegister name) {
  constexpr unsigned kEach = 16;
  const auto general = static_cast<unsigned>(general_register(name));
  if (general < kEach) return 1U << general;
  return name >= ZYDIS_REGISTER_XMM0 && name <= ZYDIS_REGISTER_XMM15
             ? 1U << (kEach + name - ZYDIS_REGISTER_XMM0)
             : 0;
}

void describe_flow(Instruction& result, const ZydisDecodedInstruction& info, Operands operands) {
  using enum Instruction::Flow;
  switch (info.meta.category) {
    case ZYDIS_CATEGORY_COND_BR: result.flow = branch; break;
    case ZYDIS_CATEGORY_UNCOND_BR: result.flow = jump; break;
    case ZYDIS_CATEGORY_CALL: result.flow = call; break;
    case ZYDIS_CATEGORY_RET: result.flow = stop; break;
    default:
      result.flow =
          is_any_of(info.mnemonic, ZYDIS_MNEMONIC_UD2, ZYDIS_MNEMONIC_HLT, ZYDIS_MNEMONIC_INT3)
              ? stop
              : onward;
  }
  if (info.raw.imm[0].is_relative != 0)
    result.target = result.end() + static_cast<std::uintptr_t>(info.raw.imm[0].value.s);
  const bool has_condition_code =
      info.opcode >> 4 == (info.opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x8 : 0x7);
  if ((result.flow == branch && has_condition_code) || info.meta.category == ZYDIS_CATEGORY_CMOV)
    result.condition = info.opcode & 0xf;

  // A moved call pushes its return address before it looks at its operand.
  const bool calls_through_stack = result.flow == call &&
                                   operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                                   operands[0].mem.base == ZYDIS_REGISTER_RSP;
  result.is_movable = (result.flow != branch || has_condition_code) && !calls_through_stack &&
                      info.meta.branch_type != ZYDIS_BRANCH_TYPE_FAR;
  result.is_padding = is_any_of(info.mnemonic, ZYDIS_MNEMONIC_NOP, ZYDIS_MNEMONIC_INT3);
}

void describe_operands(Instruction& result, const ZydisDecodedInstruction& info,
                       Operands operands) {
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      if (reads(operand)) result.registers_read |= bit_of(operand.reg.value);
      if (writes(operand)) result.registers_written |= bit_of(operand.reg.value);
      result.uses_wide_registers |=
          is_any_of(ZydisRegisterGetClass(operand.reg.value), ZYDIS_REGCLASS_X87,
                    ZYDIS_REGCLASS_MMX, ZYDIS_REGCLASS_YMM);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative == 0) {
      if (result.mentioned == 0) result.mentioned = operand.imm.value.u;
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
               operand.mem.base == ZYDIS_REGISTER_RIP) {
      result.relative_at = info.raw.disp.offset;
      result.mentioned = result.end() + static_cast<std::uintptr_t>(operand.mem.disp.value);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
               operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
      result.registers_read |= bit_of(operand.mem.base) | bit_of(operand.mem.index);
    }
  }
  result.uses_wide_registers |= info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ||
                                is_any_of(info.meta.category, ZYDIS_CATEGORY_KMASK);
  // `xor eax, eax` depends on nothing.
  if (is_any_of(info.mnemonic, ZYDIS_MNEMONIC_XOR, ZYDIS_MNEMONIC_PXOR, ZYDIS_MNEMONIC_XORPS) &&
      operands[0].type == operands[1].type && result.registers_read == result.registers_written)
    result.registers_read = 0;
}

void describe_string(Probe& probe, const ZydisDecodedInstruction& info) {
  switch (info.opcode & ~1) {
    case 0xa4: probe.kind = Kind::copy_string; break;
    case 0xa6: probe.kind = Kind::compare_strings; break;
    case 0xaa: probe.kind = Kind::fill_string; break;
    case 0xac: probe.kind = Kind::load_string; break;
    default: probe.kind = Kind::scan_string;
  }
  if ((info.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE)) != 0)
    probe.repeat = Probe::Repeat::while_equal;
  if ((info.attributes & ZYDIS_ATTRIB_HAS_REPNE) != 0) probe.repeat = Probe::Repeat::while_unequal;
}

void describe_kind(Instruction& result, const ZydisDecodedInstruction& info, Operands operands,
                   const ZydisDecodedOperand& memory) {
  Probe& probe = result.access;
  probe.kind = !writes(memory) ? Kind::read : reads(memory) ? Kind::modify : Kind::write;
  if ((info.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 || info.mnemonic == ZYDIS_MNEMONIC_XCHG)
    probe.kind = Kind::atomic;
  result.is_addition = info.mnemonic == ZYDIS_MNEMONIC_ADD;
  result.is_compare_exchange = is_any_of(info.mnemonic, ZYDIS_MNEMONIC_CMPXCHG,
                                         ZYDIS_MNEMONIC_CMPXCHG8B, ZYDIS_MNEMONIC_CMPXCHG16B);

  if (is_any_of(info.mnemonic, ZYDIS_MNEMONIC_BT, ZYDIS_MNEMONIC_BTS, ZYDIS_MNEMONIC_BTR,
                ZYDIS_MNEMONIC_BTC) &&
      operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
    probe.bit_number = general_register(operands[1].reg.value);
  }
  const bool has_short_lanes =
      is_any_of(info.mnemonic, ZYDIS_MNEMONIC_VMASKMOVPS, ZYDIS_MNEMONIC_VPMASKMOVD);
  if (has_short_lanes ||
      is_any_of(info.mnemonic, ZYDIS_MNEMONIC_VMASKMOVPD, ZYDIS_MNEMONIC_VPMASKMOVQ)) {
    probe.kind = writes(memory) ? Kind::masked_write : Kind::masked_read;
    probe.mask = static_cast<std::uint8_t>(ZydisRegisterGetId(operands[1].reg.value));
    probe.lane_size = has_short_lanes ? 4 : 8;
  }
}

bool is_beyond_probes(const ZydisDecodedInstruction& info, const ZydisDecodedOperand& memory) {
  constexpr unsigned kWidestVector = 512;
  const bool has_opmask =
      info.avx.mask.reg > ZYDIS_REGISTER_K0 && info.avx.mask.reg <= ZYDIS_REGISTER_K7;
  return memory.mem.type != ZYDIS_MEMOP_TYPE_MEM || memory.mem.segment == ZYDIS_REGISTER_GS ||
         info.address_width != 64 || memory.size == 0 || memory.size > kWidestVector ||
         has_opmask ||
         (memory.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
          info.meta.category != ZYDIS_CATEGORY_STRINGOP);
}

/// Returns whether it is one of the instructions that matter without touching memory.
bool describe_special(Instruction& result, const ZydisDecodedInstruction& info, Operands operands) {
  Probe& probe = result.access;
  switch (info.mnemonic) {
    case ZYDIS_MNEMONIC_PAUSE: probe.kind = Kind::pause; break;
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_LFENCE:
    case ZYDIS_MNEMONIC_SFENCE: probe.kind = Kind::fence; break;
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
      probe.kind = Kind::time_stamp;
      probe.scale = info.mnemonic == ZYDIS_MNEMONIC_RDTSCP ? 1 : 0;
      break;
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
      probe.kind = Kind::random;
      probe.base = general_register(operands[0].reg.value);
      probe.scale = static_cast<std::uint8_t>(operands[0].size / 8);
      break;
    default: return false;
  }
  probe.size = info.length;
  result.memory = Instruction::Memory::special;
  return true;
}

void describe_memory(Instruction& result, const ZydisDecodedInstruction& info, Operands operands) {
  using enum Instruction::Memory;
  if (describe_special(result, info, operands)) return;
  if (info.mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
    result.memory = any;
    result.access.kind = Kind::system_call;
    result.access.size = info.length;
    return;
  }
  const auto found = std::ranges::find_if(operands, [](const ZydisDecodedOperand& operand) {
    const bool pushes_or_pops = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                                is_any_of(operand.mem.base, ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_RBP);
    return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
           !pushes_or_pops;
  });
  if (found == operands.end() || found->mem.segment == ZYDIS_REGISTER_FS ||
      is_any_of(info.meta.category, ZYDIS_CATEGORY_NOP, ZYDIS_CATEGORY_WIDENOP,
                ZYDIS_CATEGORY_PREFETCH, ZYDIS_CATEGORY_PREFETCHWT1, ZYDIS_CATEGORY_CLFLUSHOPT,
                ZYDIS_CATEGORY_CLWB) ||
      info.mnemonic == ZYDIS_MNEMONIC_CLFLUSH) {
    return;
  }
  Probe& probe = result.access;
  probe.base = general_register(found->mem.base);
  if (is_beyond_probes(info, *found)) {
    if (probe.base != Register::rsp) result.memory = unknown;
    return;
  }
  result.memory = probe.base == Register::rsp ? frame : any;
  probe.size = static_cast<std::uint8_t>(found->size / 8);
  if (info.meta.category == ZYDIS_CATEGORY_STRINGOP) return describe_string(probe, info);
  probe.index = general_register(found->mem.index);
  probe.scale = found->mem.scale;
  probe.displacement =
      result.relative_at != 0 ? static_cast<std::int64_t>(result.mentioned) : found->mem.disp.value;
  describe_kind(result, info, operands, *found);

  // Compilers spell a fence as a locked `or` of zero into the stack.
  if (probe.kind == Kind::atomic && result.memory == frame && info.raw.imm[0].size != 0 &&
      info.raw.imm[0].value.u == 0 &&
      is_any_of(info.mnemonic, ZYDIS_MNEMONIC_OR, ZYDIS_MNEMONIC_ADD)) {
    result.memory = special;
    probe.kind = Kind::fence;
  }
}

}  // namespace

std::optional<Instruction> decode(std::uintptr_t address, std::uintptr_t limit) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction info;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> buffer;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, reinterpret_cast<const void*>(address),
                                           limit - address, &info, buffer.data()))) {
    return std::nullopt;
  }
  const Operands operands(buffer.data(), info.operand_count);
  Instruction result{
      .access = {.instruction = address}, .length = info.length, .modrm_at = info.raw.modrm.offset};
  describe_flow(result, info, operands);
  describe_operands(result, info, operands);
  describe_memory(result, info, operands);
  return result;
}

}  // namespace stressmin
