#include <Zydis/Zydis.h>

#include <array>

#include "trace/symbols/disassembler.hpp"

namespace stressmin {
namespace {

std::optional<ZydisDisassembledInstruction> disassemble(const ElfFile& file,
                                                        std::uint64_t address) {
  const std::span<const std::uint8_t> bytes = file.bytes_at(address);
  ZydisDisassembledInstruction found;
  if (!ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, address, bytes.data(),
                                          bytes.size(), &found))) {
    return std::nullopt;
  }
  return found;
}

/// Spells an instruction in Intel's syntax, with short numbers in lower case.
std::string spell(const ZydisDisassembledInstruction& found) {
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  for (const ZydisFormatterProperty padding :
       {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
        ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  }
  std::array<char, sizeof found.text> text{};
  ZydisFormatterFormatInstruction(&formatter, &found.info, found.operands,
                                  found.info.operand_count_visible, text.data(), text.size(),
                                  found.runtime_address, nullptr);
  return text.data();
}

}  // namespace

Disassembler::Disassembler(ElfFile& file) : file_(file), functions_(read_unwind_table(file)) {
  for (ElfFile::Import& import : file.imports()) imports_[import.slot] = std::move(import.name);
}

std::optional<Disassembler::Line> Disassembler::line_at(std::uint64_t address) {
  const FunctionExtent* function = function_at(functions_, address);
  if (function == nullptr) return std::nullopt;
  for (std::uint64_t at = function->begin;;) {
    const auto found = disassemble(file_, at);
    if (!found) return std::nullopt;
    if (address - at < found->info.length) {
      const std::string target = name_of_target(at, false);
      return Line{at, target.empty() ? spell(*found) : std::string("call ").append(target)};
    }
    at += found->info.length;
  }
}

std::string Disassembler::name_of_target(std::uint64_t address, bool is_in_stub) {
  const auto found = disassemble(file_, address);
  if (!found) return {};
  if (found->info.mnemonic == ZYDIS_MNEMONIC_ENDBR64)
    return name_of_target(address + found->info.length, is_in_stub);
  ZyanU64 target = 0;
  if (found->info.mnemonic != (is_in_stub ? ZYDIS_MNEMONIC_JMP : ZYDIS_MNEMONIC_CALL) ||
      !ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&found->info, found->operands, address, &target))) {
    return {};
  }
  const auto bare = [](const std::string& symbol) {
    const std::string name = demangle(symbol);
    return name.substr(0, name.find('(', 1));
  };
  if (const auto import = imports_.find(target); import != imports_.end())
    return bare(import->second);
  if (is_in_stub) return {};
  const ElfFile::Symbol* symbol = file_.symbol_at(target);
  return symbol != nullptr ? bare(symbol->name) : name_of_target(target, true);
}

}  // namespace stressmin
