#include "trace/symbols/elf_file.hpp"

#include <cxxabi.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>

#include <algorithm>
#include <cstdlib>
#include <span>

namespace stressmin {
namespace {

/// Calls `visit(header, data, index)` for each entry of each section of the given type.
void for_each_entry(Elf* elf, GElf_Word type, auto visit) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != type) continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    if (data == nullptr || header.sh_entsize == 0) continue;
    for (std::size_t i = 0; i < data->d_size / header.sh_entsize; ++i) {
      visit(header, data, static_cast<int>(i));
    }
  }
}

}  // namespace

ElfFile::ElfFile(const std::string& path)
    : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)), elf_(nullptr, elf_end) {
  elf_version(EV_CURRENT);
  if (file_) elf_.reset(elf_begin(file_.number(), ELF_C_READ_MMAP, nullptr));
  if (elf_ && elf_kind(elf_.get()) != ELF_K_ELF) elf_.reset();
}

bool ElfFile::is_64_bit() const { return gelf_getclass(handle()) == ELFCLASS64; }

bool ElfFile::is_x86_64() const {
  GElf_Ehdr header;
  return gelf_getehdr(handle(), &header) != nullptr && header.e_machine == EM_X86_64 && is_64_bit();
}

bool ElfFile::is_dynamically_linked() const {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(handle(), i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_INTERP) return true;
  }
  return false;
}

std::vector<std::string> ElfFile::needed_libraries() const {
  std::vector<std::string> libraries;
  for_each_entry(handle(), SHT_DYNAMIC, [&](const GElf_Shdr& header, Elf_Data* data, int index) {
    GElf_Dyn entry;
    if (gelf_getdyn(data, index, &entry) == nullptr || entry.d_tag != DT_NEEDED) return;
    if (const char* name = elf_strptr(handle(), header.sh_link, entry.d_un.d_val)) {
      libraries.emplace_back(name);
    }
  });
  return libraries;
}

std::vector<ElfFile::Import> ElfFile::imports() const {
  std::vector<Import> found;
  for_each_entry(handle(), SHT_RELA, [&](const GElf_Shdr& header, Elf_Data* data, int index) {
    GElf_Rela relocation;
    if (gelf_getrela(data, index, &relocation) == nullptr) return;
    const auto type = GELF_R_TYPE(relocation.r_info);
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) return;
    Elf_Scn* table = elf_getscn(handle(), header.sh_link);
    GElf_Shdr table_header;
    GElf_Sym symbol;
    if (gelf_getshdr(table, &table_header) == nullptr ||
        gelf_getsym(elf_getdata(table, nullptr), static_cast<int>(GELF_R_SYM(relocation.r_info)),
                    &symbol) == nullptr) {
      return;
    }
    if (const char* name = elf_strptr(handle(), table_header.sh_link, symbol.st_name)) {
      found.push_back({name, relocation.r_offset, symbol.st_value != 0});
    }
  });
  return found;
}

bool ElfFile::imports(std::string_view name) const {
  return std::ranges::count(imports(), name, &Import::name) > 0;
}

ElfFile::Section ElfFile::section(std::string_view name) const {
  std::size_t names = 0;
  if (!valid() || elf_getshdrstrndx(handle(), &names) != 0) return {};
  for (Elf_Scn* each = nullptr; (each = elf_nextscn(handle(), each)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(each, &header) == nullptr) continue;
    const char* own_name = elf_strptr(handle(), names, header.sh_name);
    if (own_name == nullptr || own_name != name) continue;
    const std::span<const std::uint8_t> rest = bytes_at(header.sh_addr);
    return {header.sh_addr, rest.first(std::min(rest.size(), header.sh_size))};
  }
  return {};
}

std::span<const std::uint8_t> ElfFile::bytes_at(std::uint64_t address) const {
  std::size_t size = 0;
  const auto* file = reinterpret_cast<const std::uint8_t*>(elf_rawfile(handle(), &size));
  GElf_Phdr segment;
  for (int i = 0; file != nullptr && gelf_getphdr(handle(), i, &segment) != nullptr; ++i) {
    const std::uint64_t offset = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && offset < segment.p_filesz && segment.p_offset <= size &&
        segment.p_filesz <= size - segment.p_offset) {
      return {file + segment.p_offset + offset, segment.p_filesz - offset};
    }
  }
  return {};
}

std::string ElfFile::build_id() const {
  const void* bytes = nullptr;
  const ssize_t size = valid() ? dwelf_elf_gnu_build_id(handle(), &bytes) : 0;
  if (size <= 0) return {};
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string id;
  for (const unsigned char byte :
       std::span(static_cast<const unsigned char*>(bytes), static_cast<std::size_t>(size))) {
    id += {kDigits[byte >> 4], kDigits[byte & 15]};
  }
  return id;
}

const std::vector<ElfFile::Symbol>& ElfFile::symbols() {
  if (symbols_read_) return symbols_;
  symbols_read_ = true;
  const auto add = [&](const GElf_Shdr& header, Elf_Data* data, int index) {
    GElf_Sym symbol;
    if (gelf_getsym(data, index, &symbol) == nullptr || symbol.st_shndx == SHN_UNDEF) return;
    const int type = GELF_ST_TYPE(symbol.st_info);
    const char* name = elf_strptr(handle(), header.sh_link, symbol.st_name);
    if (name != nullptr && (type == STT_FUNC || type == STT_OBJECT)) {
      symbols_.push_back({name, symbol.st_value, symbol.st_size});
    }
  };
  for_each_entry(handle(), SHT_SYMTAB, add);
  if (symbols_.empty()) for_each_entry(handle(), SHT_DYNSYM, add);
  std::ranges::sort(symbols_, {}, [](const Symbol& s) { return std::pair(s.address, s.size); });
  return symbols_;
}

const ElfFile::Symbol* ElfFile::symbol_at(std::uint64_t address) {
  auto after = std::ranges::upper_bound(symbols(), address, {}, &Symbol::address);
  if (after == symbols_.cbegin()) return nullptr;
  --after;
  return address - after->address < after->size ? &*after : nullptr;
}

std::string demangle(const std::string& name) {
  std::string bare = name.substr(0, name.find('@'));
  if (!bare.starts_with("_Z")) return bare;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(bare.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : bare;
}

}  // namespace stressmin
