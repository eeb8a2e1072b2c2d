#include "monitor/binary/rewriter/module_code.hpp"

#include <gelf.h>

#include <algorithm>
#include <cstring>

#include "trace/symbols/unwind_table.hpp"

namespace stressmin {
namespace {

/// The compiler's start-up code, which is in every module, has no unwind table and is this short.
constexpr std::uint64_t kStartupCode = 512;

template <class Word>
Word word_in(std::span<const std::byte> bytes, std::size_t offset) {
  Word word = 0;
  std::memcpy(&word, &bytes[offset], sizeof word);
  return word;
}

/// `limit` is where the next function begins.
ModuleCode::Function decode_function(std::uintptr_t begin, std::uintptr_t end,
                                     std::uintptr_t limit) {
  ModuleCode::Function function{.begin = begin, .end = begin};
  while (const std::optional<Instruction> next = decode(function.end, std::max(end, limit))) {
    if (function.end >= end && !next->is_padding) break;
    function.instructions.push_back(*next);
    function.end = next->end();
  }
  function.is_opaque = function.end < end;
  function.end = std::max(function.end, end);
  return function;
}

}  // namespace

ModuleCode::ModuleCode(const Module& module, ElfFile& file, Filter filter) {
  const std::vector<FunctionExtent> extents = read_unwind_table(file);
  const ElfFile::Section text = file.section(".text");
  unlisted_bytes_ = text.bytes.size();
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const FunctionExtent& extent = extents[i];
    const std::uint64_t limit = i + 1 < extents.size() ? extents[i + 1].begin : extent.end;
    if (!functions_.empty() && module.bias + extent.begin < functions_.back().end) continue;
    Function& function = functions_.emplace_back(
        decode_function(module.bias + extent.begin, module.bias + extent.end, module.bias + limit));
    if (extent.begin - text.address < text.bytes.size())
      unlisted_bytes_ -= std::min(unlisted_bytes_, function.end - function.begin);
    if (filter != nullptr && std::ranges::none_of(function.instructions, filter)) {
      // Its branches may lead into a function that is kept, and so may the tables that it mentions.
      std::erase_if(function.instructions, [&](const Instruction& each) {
        const bool leaves = each.target != 0 && each.flow != Instruction::Flow::call &&
                            each.target - function.begin >= function.end - function.begin;
        return !leaves && each.relative_at == 0;
      });
      function.instructions.shrink_to_fit();
      function.is_skipped = true;
    }
    for (const std::uint64_t pad : extent.landing_pads) entrances_.push_back(module.bias + pad);
  }
  if (unlisted_bytes_ <= kStartupCode && !functions_.empty()) unlisted_bytes_ = 0;

  read_segments(module, file);
  for (const std::span<const std::byte> bytes : data_) {
    const std::size_t first = -reinterpret_cast<std::uintptr_t>(bytes.data()) % sizeof(void*);
    for (std::size_t at = first; at + sizeof(void*) <= bytes.size(); at += sizeof(void*))
      note_entrance(word_in<std::uintptr_t>(bytes, at));
  }
  for (const ElfFile::Symbol& symbol : file.symbols()) note_entrance(module.bias + symbol.address);
  for (Function& function : functions_) {
    follow_references(function);
    if (function.is_skipped) function.instructions = std::vector<Instruction>();
  }
  std::ranges::sort(entrances_);
}

ModuleCode::Function* ModuleCode::function_at(std::uintptr_t address) {
  const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::begin);
  return after != functions_.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

bool ModuleCode::is_entered_at(std::uintptr_t address) const {
  return std::ranges::binary_search(entrances_, address);
}

void ModuleCode::read_segments(const Module& module, const ElfFile& file) {
  end_of_constants_ = module.end;
  std::uintptr_t end_of_relocated = 0;
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(file.handle(), i, &segment) != nullptr; ++i) {
    const std::uintptr_t begin = module.bias + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO) end_of_relocated = begin + segment.p_memsz;
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_R) == 0) continue;
    // Older linkers put constants into the segment of the code.
    data_.emplace_back(reinterpret_cast<const std::byte*>(begin), segment.p_filesz);
    if ((segment.p_flags & PF_W) != 0) end_of_constants_ = std::min(end_of_constants_, begin);
  }
  end_of_constants_ = std::max(end_of_constants_, end_of_relocated);
  // The loader's table for calls comes next, and has been filled by now.
  const ElfFile::Section imports = file.section(".got.plt");
  if (module.bias + imports.address <= end_of_constants_ + sizeof(void*)) {
    end_of_constants_ =
        std::max(end_of_constants_, module.bias + imports.address + imports.bytes.size());
  }
}

void ModuleCode::follow_references(Function& function) {
  for (const Instruction& instruction : function.instructions) {
    note_entrance(instruction.target);
    note_entrance(instruction.mentioned);
    if (instruction.relative_at == 0) continue;
    Function* holder = function_at(instruction.mentioned);
    if (holder == nullptr) {
      follow_table(instruction.mentioned);
    } else if (holder->begin != instruction.mentioned) {
      holder->is_opaque = true;
    }
  }
}

/// Position-independent code keeps the cases of a `switch` as distances from their table.
void ModuleCode::follow_table(std::uintptr_t table) {
  for (const std::span<const std::byte> bytes : data_) {
    std::size_t at = table - reinterpret_cast<std::uintptr_t>(bytes.data());
    while (at < bytes.size() && bytes.size() - at >= sizeof(std::int32_t) &&
           note_entrance(table + static_cast<std::uintptr_t>(word_in<std::int32_t>(bytes, at)))) {
      at += sizeof(std::int32_t);
    }
  }
}

bool ModuleCode::note_entrance(std::uintptr_t address) {
  if (is_empty() || address < functions_.front().begin || address > functions_.back().end)
    return false;
  entrances_.push_back(address);
  return true;
}

}  // namespace stressmin
