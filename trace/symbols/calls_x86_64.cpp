#include <Zydis/Zydis.h>

#include <optional>
#include <unordered_map>

#include "trace/symbols/calls.hpp"
#include "trace/symbols/unwind_table.hpp"

namespace stressmin {
namespace {

class CallLister {
 public:
  explicit CallLister(const ElfFile& file) : file_(file) {
    ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (ElfFile::Import& import : file.imports()) {
      imports_[import.slot] = static_cast<std::uint32_t>(listed_.imports.size());
      listed_.imports.push_back(std::move(import.name));
    }
  }

  ModuleCalls list() && {
    for (const FunctionExtent& function : read_unwind_table(file_)) {
      std::span<const std::uint8_t> code = file_.bytes_at(function.begin);
      for (std::uint64_t at = function.begin; at < function.end;) {
        const std::optional<ZydisDecodedInstruction> instruction = decode(code);
        if (!instruction) break;
        code = code.subspan(instruction->length);
        at += instruction->length;
        if (instruction->mnemonic == ZYDIS_MNEMONIC_CALL) add(*instruction, at, function.begin);
      }
    }
    return std::move(listed_);
  }

 private:
  [[nodiscard]] std::optional<ZydisDecodedInstruction> decode(
      std::span<const std::uint8_t> code) const {
    ZydisDecodedInstruction instruction;
    const ZyanStatus status =
        ZydisDecoderDecodeInstruction(&decoder_, nullptr, code.data(), code.size(), &instruction);
    return ZYAN_SUCCESS(status) ? std::optional(instruction) : std::nullopt;
  }

  void add(const ZydisDecodedInstruction& call, std::uint64_t end, std::uint64_t function) {
    CallInstruction& added = listed_.calls.emplace_back(CallInstruction{end, function});
    if (call.raw.imm[0].is_relative == 0) {
      added.import = import_through(call, end);
      return;
    }
    const std::uint64_t target = end + call.raw.imm[0].value.u;
    const auto [stub, is_new] = stubs_.try_emplace(target);
    if (is_new) stub->second = import_of_stub(target);
    added.import = stub->second;
    if (added.import == UINT32_MAX) added.target = target;
  }

  /// Returns the import in the slot that a call or a jump reads, if it reads one.
  [[nodiscard]] std::uint32_t import_through(const ZydisDecodedInstruction& instruction,
                                             std::uint64_t end) const {
    if ((instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE) == 0 || instruction.raw.disp.size == 0)
      return UINT32_MAX;
    const auto found = imports_.find(end + static_cast<std::uint64_t>(instruction.raw.disp.value));
    return found == imports_.end() ? UINT32_MAX : found->second;
  }

  [[nodiscard]] std::uint32_t import_of_stub(std::uint64_t address) const {
    const std::optional<ZydisDecodedInstruction> first = decode(file_.bytes_at(address));
    if (first && first->mnemonic == ZYDIS_MNEMONIC_ENDBR64)
      return import_of_stub(address + first->length);
    return first && first->mnemonic == ZYDIS_MNEMONIC_JMP
               ? import_through(*first, address + first->length)
               : UINT32_MAX;
  }

  const ElfFile& file_;
  ZydisDecoder decoder_{};
  std::unordered_map<std::uint64_t, std::uint32_t> imports_;  // by their slots
  std::unordered_map<std::uint64_t, std::uint32_t> stubs_;    // by the targets met so far
  ModuleCalls listed_;
};

}  // namespace

ModuleCalls list_calls(const ElfFile& file) { return CallLister(file).list(); }

}  // namespace stressmin
