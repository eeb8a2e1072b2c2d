#include "monitor/binary/rewriter/function_names.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "trace/names.hpp"

namespace stressmin {
namespace {

std::optional<std::uint64_t> offset_after(std::string_view text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  std::uint64_t offset = 0;
  const auto [rest, error] = std::from_chars(text.begin() + prefix.size(), text.end(), offset, 16);
  return error == std::errc() && rest == text.end() ? std::optional(offset) : std::nullopt;
}

bool is_called(const std::string& symbol, std::string_view name) {
  if (symbol == name) return true;
  // The optimizer's copies, such as f.isra.0, take other arguments.
  if (symbol.find('.') != std::string::npos) return false;
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string plain = demangle(symbol);
  if (const std::size_t at = plain.find(kAnonymous);
      at != std::string::npos && name.find(kAnonymous) == std::string::npos)
    plain.erase(at, kAnonymous.size());
  return plain.starts_with(name) && (plain.size() == name.size() || plain[name.size()] == '(');
}

}  // namespace

std::vector<std::uintptr_t> find_functions(std::string_view name, const Module& module,
                                           ElfFile& file, bool is_executable) {
  std::optional<std::uint64_t> offset =
      offset_after(name, std::string(file_name(module.path)).append("+0x"));
  if (!offset && is_executable) offset = offset_after(name, "0x");
  if (offset) return {module.bias + *offset};

  std::vector<std::uintptr_t> found;
  for (const ElfFile::Symbol& symbol : file.symbols()) {
    const std::uintptr_t address = module.bias + symbol.address;
    if (is_called(symbol.name, name) && std::ranges::count(found, address) == 0)
      found.push_back(address);
  }
  return found;
}

}  // namespace stressmin
