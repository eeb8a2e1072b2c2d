#include "trace/symbols/symbolizer.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "trace/names.hpp"
#include "trace/symbols/debug_file.hpp"
#include "trace/symbols/debug_info.hpp"
#include "trace/symbols/disassembler.hpp"

namespace stressmin {
namespace {

bool is_standard_symbol(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"_ZSt", "_ZNSt", "_ZNKSt", "_ZNVSt", "_ZNVKSt", "_ZZNSt", "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx",
       "_ZN9stressmin", "_ZNK9stressmin", "_ZN7testing", "_ZNK7testing", "_ZN5Catch", "_ZNK5Catch",
       "_ZN7doctest", "_ZN5boost9unit_test", "_ZN5boost10test_tools", "__wrap_", "_start"});
  return name.find("__gthread_") != std::string_view::npos ||
         std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

/// An optimizer puts the user's whole lambda into this function of std::thread's.
bool is_thread_body(std::string_view name) { return name.starts_with("_ZNSt6thread11_State_impl"); }

}  // namespace

bool is_standard_header(std::string_view file) {
  constexpr auto kMarks = std::to_array<std::string_view>(
      {"/include/c++/", "/include/stressmin/", "/api/main/expectations.cpp", "/include/gtest/",
       "/include/gmock/", "/googletest/src/", "-linux-gnu/c++/", "-linux-gnu/bits/",
       "/usr/include/bits/", "/lib/gcc/", "/lib/clang/", "/usr/include/pthread.h", "/doctest.h",
       "/doctest/parts/", "/catch.hpp", "/catch2/", "/catch_amalgamated.", "/boost/test/",
       "/acutest.h"});
  return std::ranges::any_of(
      kMarks, [&](std::string_view mark) { return file.find(mark) != std::string_view::npos; });
}

struct Symbolizer::File {
  /// The frames at one address, innermost first.
  struct Lines {
    std::vector<SourceLine> user;
    std::vector<SourceLine>
        library;  // those of the C++ library's headers that lie inside all of the user's
  };

  File(const std::string& path, bool is_binary)
      : elf(path), debug_file(find_debug_file(elf, path)), debug(with_symbols()) {
    if (is_binary) disassembler.emplace(elf);
  }

  ElfFile& with_symbols() { return debug_file ? *debug_file : elf; }

  const Lines& lines_at(std::uint64_t pc) {
    const auto [entry, is_new] = lines.try_emplace(pc);
    Lines& found = entry->second;
    if (!is_new) return found;
    const std::vector<SourceLine> all = debug.lines_at(pc);
    for (SourceLine line : all) {
      line.code.offset = pc;
      line.file = std::filesystem::path(line.file).lexically_normal();
      if (!is_standard_header(line.file)) {
        found.user.push_back(std::move(line));
      } else if (found.user.empty() && line.file.find("/c++/") != std::string::npos) {
        found.library.push_back(std::move(line));
      }
    }
    if (!all.empty()) return found;
    const ElfFile::Symbol* symbol = with_symbols().symbol_at(pc);
    if (symbol != nullptr && is_standard_symbol(symbol->name) &&
        !(disassembler && is_thread_body(symbol->name)))
      return found;
    const Disassembler::Line code =
        (disassembler ? disassembler->line_at(pc) : std::nullopt).value_or(Disassembler::Line{pc});
    found.user.push_back({.function = symbol == nullptr ? "" : demangle(symbol->name),
                          .code = {.offset = code.address},
                          .instruction = code.text});
    return found;
  }

  ElfFile elf;
  std::optional<ElfFile> debug_file;
  DebugInfo debug;
  std::optional<Disassembler> disassembler;
  std::map<std::uint64_t, Lines> lines;
};

Symbolizer::Symbolizer(bool is_binary) : is_binary_(is_binary) {}
Symbolizer::~Symbolizer() = default;

void Symbolizer::resolve(Run& run, CallStackIndex call_stack) {
  if (call_stack == kNone) return;
  CallStack& found = run.call_stacks[call_stack];
  if (!found.source.empty() || !found.library.empty()) return;
  for (const CodeAddress& code : found.frames) {
    if (run.modules[code.module].system) continue;
    const auto append = [&](std::vector<SourceLine>& to, const std::vector<SourceLine>& lines) {
      for (const SourceLine& line : lines) to.emplace_back(line).code.module = code.module;
    };
    const File::Lines& lines = file_of(run.modules[code.module]).lines_at(code.offset);
    if (found.source.empty()) append(found.library, lines.library);
    append(found.source, lines.user);
  }
}

std::optional<Member> Symbolizer::variable_at(const Run& run, RegionIndex::Found regions,
                                              std::uint64_t address) {
  if (regions.block == nullptr) return global_at(run, address);
  const Region* frame = regions.part;
  if (frame == nullptr || frame->kind != Region::Kind::frame || frame->call_stack == kNone ||
      frame->depth >= run.call_stacks[frame->call_stack].frames.size())
    return std::nullopt;
  const CodeAddress code = run.call_stacks[frame->call_stack].frames[frame->depth];
  return file_of(run.modules[code.module])
      .debug.local_at(
          {code.offset, frame->address, frame->address + frame->size, frame->frame_pointer},
          address);
}

std::optional<Member> Symbolizer::thread_local_at(const Run& run, std::uint64_t below) {
  const Module* owner = nullptr;
  for (const Module& module : run.modules) {
    if (module.storage_below >= below &&
        (owner == nullptr || module.storage_below < owner->storage_below))
      owner = &module;
  }
  if (owner == nullptr || owner->system) return std::nullopt;
  return file_of(*owner).debug.thread_local_at(owner->storage_below - below);
}

const std::vector<DebugInfo::Pointer>& Symbolizer::pointers_at(const Run& run, CodeAddress code) {
  static const std::vector<DebugInfo::Pointer> kNoPointers;
  const Module& module = run.modules[code.module];
  return module.system ? kNoPointers : file_of(module).debug.pointers_at(code.offset);
}

std::optional<Member> Symbolizer::global_at(const Run& run, std::uint64_t address) {
  const auto module = std::ranges::find_if(
      run.modules, [&](const Module& m) { return address >= m.begin && address < m.end; });
  if (module == run.modules.end()) return std::nullopt;
  File& file = file_of(*module);
  const std::uint64_t in_file = address - module->bias;
  const ElfFile::Symbol* symbol = file.with_symbols().symbol_at(in_file);
  if (symbol == nullptr) return Member{offset_in(*module, in_file)};
  // The library waits on these in place of an atomic that is too wide for a futex.
  if (symbol->name.find("__waiter_pool_base") != std::string_view::npos)
    return Member{"(std::atomic::wait)"};
  if (std::optional<Member> member = file.debug.global_at(symbol->address, in_file)) return member;
  const std::uint64_t offset = in_file - symbol->address;
  return Member{demangle(symbol->name) + (offset == 0 ? "" : '+' + std::to_string(offset))};
}

Symbolizer::File& Symbolizer::file_of(const Module& module) {
  std::unique_ptr<File>& file = files_[module.path];
  if (!file) file = std::make_unique<File>(module.path, is_binary_);
  return *file;
}

}  // namespace stressmin
