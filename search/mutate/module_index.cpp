#include "search/mutate/module_index.hpp"

#include <algorithm>
#include <filesystem>

#include "trace/symbols/debug_file.hpp"

namespace stressmin {
namespace {

/// Returns "std::mutex::lock" for libc++'s symbol of `std::__1::mutex::lock()`.
std::string source_name_of(const std::string& symbol) {
  constexpr std::string_view kInlineNamespace = "__1::";
  std::string name = demangle(symbol);
  name.resize(std::min(name.size(), name.find('(')));
  if (const std::size_t at = name.find(kInlineNamespace); at != std::string::npos)
    name.erase(at, kInlineNamespace.size());
  return name;
}

template <class Map, class Key>
std::vector<const CallInstruction*> listed_for(const Map& lists, const Key& key) {
  const auto found = lists.find(key);
  return found == lists.end() ? std::vector<const CallInstruction*>() : found->second;
}

}  // namespace

ModuleIndex::ModuleIndex(const std::string& path)
    : file_(path),
      debug_file_(find_debug_file(file_, path)),
      debug_(debug_file_ ? *debug_file_ : file_),
      code_(list_calls(file_)) {
  for (const std::string& symbol : code_.imports) callees_.push_back(source_name_of(symbol));
  for (const CallInstruction& call : code_.calls) {
    if (call.target != 0) by_target_[call.target].push_back(&call);
    if (call.import != UINT32_MAX) by_symbol_[code_.imports[call.import]].push_back(&call);
  }
}

const CallInstruction* ModuleIndex::call_at(std::uint64_t return_address) const {
  const auto found =
      std::ranges::lower_bound(code_.calls, return_address, {}, &CallInstruction::return_address);
  return found != code_.calls.end() && found->return_address == return_address ? &*found : nullptr;
}

ModuleIndex::Calls ModuleIndex::neighbours_of(const CallInstruction& call) const {
  return std::ranges::equal_range(code_.calls, call.function, {}, &CallInstruction::function);
}

const std::string& ModuleIndex::callee_of(const CallInstruction& call) const {
  static const std::string kNoName;
  return call.import == UINT32_MAX ? kNoName : callees_[call.import];
}

std::vector<const CallInstruction*> ModuleIndex::calls_to(std::uint64_t function) const {
  return listed_for(by_target_, function);
}

std::vector<const CallInstruction*> ModuleIndex::calls_to(const std::string& symbol) const {
  return listed_for(by_symbol_, symbol);
}

std::vector<std::string> ModuleIndex::symbols_of(std::uint64_t function) {
  std::vector<std::string> names;
  for (const ElfFile::Symbol& symbol :
       std::ranges::equal_range(file_.symbols(), function, {}, &ElfFile::Symbol::address))
    names.push_back(symbol.name);
  return names;
}

const std::vector<SourceLine>& ModuleIndex::frames_at(std::uint64_t return_address) {
  const auto [entry, is_new] = frames_.try_emplace(return_address);
  if (!is_new) return entry->second;
  entry->second = debug_.lines_at(return_address - 1);
  for (SourceLine& frame : entry->second)
    frame.file = std::filesystem::path(frame.file).lexically_normal();
  return entry->second;
}

}  // namespace stressmin
