#include "symbols/symbolizer.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "symbols/debug_info.hpp"
#include "symbols/disassembler.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// Other libraries under /usr/include stay visible: they are often the code under test.
bool is_standard_header(std::string_view file) {
  constexpr auto kMarks = std::to_array<std::string_view>(
      {"/include/c++/", "/include/stressmin/", "/harness/expectations.cpp", "/include/gtest/",
       "/include/gmock/", "/googletest/src/", "-linux-gnu/c++/", "-linux-gnu/bits/",
       "/usr/include/bits/", "/lib/gcc/", "/lib/clang/", "/usr/include/pthread.h"});
  return std::ranges::any_of(
      kMarks, [&](std::string_view mark) { return file.find(mark) != std::string_view::npos; });
}

bool is_standard_symbol(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"_ZSt", "_ZNSt", "_ZNKSt", "_ZNVSt", "_ZNVKSt", "_ZZNSt", "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx",
       "_ZN9stressmin", "_ZNK9stressmin", "_ZN7testing", "_ZNK7testing", "__wrap_", "_start"});
  return name.find("__gthread_") != std::string_view::npos ||
         std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

/// An optimizer puts the user's whole lambda into this function of std::thread's.
bool is_thread_body(std::string_view name) { return name.starts_with("_ZNSt6thread11_State_impl"); }

}  // namespace

struct Symbolizer::File {
  File(const std::string& path, bool is_binary) : elf(path), debug(elf) {
    if (is_binary) disassembler.emplace(elf);
  }

  const std::vector<SourceLine>& user_lines(std::uint64_t pc) {
    const auto [entry, is_new] = lines.try_emplace(pc);
    if (!is_new) return entry->second;
    const std::vector<SourceLine> all = debug.lines_at(pc);
    for (SourceLine line : all) {
      line.code.offset = pc;
      line.file = std::filesystem::path(line.file).lexically_normal();
      if (!is_standard_header(line.file)) entry->second.push_back(std::move(line));
    }
    if (!all.empty()) return entry->second;
    const ElfFile::Symbol* symbol = elf.symbol_at(pc);
    if (symbol != nullptr && is_standard_symbol(symbol->name) &&
        !(disassembler && is_thread_body(symbol->name)))
      return entry->second;
    const Disassembler::Line code =
        (disassembler ? disassembler->line_at(pc) : std::nullopt).value_or(Disassembler::Line{pc});
    entry->second.push_back({.function = symbol == nullptr ? "" : demangle(symbol->name),
                             .code = {.offset = code.address},
                             .instruction = code.text});
    return entry->second;
  }

  ElfFile elf;
  DebugInfo debug;
  std::optional<Disassembler> disassembler;
  std::map<std::uint64_t, std::vector<SourceLine>> lines;
};

Symbolizer::Symbolizer(bool is_binary) : is_binary_(is_binary) {}
Symbolizer::~Symbolizer() = default;

void Symbolizer::resolve(Run& run, CallStackIndex call_stack) {
  if (call_stack == kNone || !run.call_stacks[call_stack].source.empty()) return;
  CallStack& found = run.call_stacks[call_stack];
  for (const CodeAddress& code : found.frames) {
    if (run.modules[code.module].system) continue;
    for (SourceLine line : file_of(run.modules[code.module]).user_lines(code.offset)) {
      line.code.module = code.module;
      found.source.push_back(std::move(line));
    }
  }
}

std::optional<std::string> Symbolizer::global_name(const Run& run, std::uint64_t address) {
  const auto module = std::ranges::find_if(
      run.modules, [&](const Module& m) { return address >= m.begin && address < m.end; });
  if (module == run.modules.end()) return std::nullopt;
  File& file = file_of(*module);
  const std::uint64_t in_file = address - module->bias;
  const ElfFile::Symbol* symbol = file.elf.symbol_at(in_file);
  if (symbol == nullptr) return offset_in(*module, in_file);
  if (auto name = file.debug.global_name(symbol->address, in_file)) return name;
  const std::uint64_t offset = in_file - symbol->address;
  return demangle(symbol->name) + (offset == 0 ? "" : '+' + std::to_string(offset));
}

std::optional<std::string> Symbolizer::local_name(const Run& run, const Region& frame,
                                                  std::uint64_t address) {
  if (frame.call_stack == kNone || frame.depth >= run.call_stacks[frame.call_stack].frames.size()) {
    return std::nullopt;
  }
  const CodeAddress code = run.call_stacks[frame.call_stack].frames[frame.depth];
  return file_of(run.modules[code.module])
      .debug.local_name({code.offset, frame.address, frame.address + frame.size}, address);
}

Symbolizer::File& Symbolizer::file_of(const Module& module) {
  std::unique_ptr<File>& file = files_[module.path];
  if (!file) file = std::make_unique<File>(module.path, is_binary_);
  return *file;
}

}  // namespace stressmin
