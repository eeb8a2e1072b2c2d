#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/symbols/calls.hpp"
#include "trace/symbols/debug_info.hpp"

namespace stressmin {

/// The calls of one executable or library, with what they call and where they stand in the source.
class ModuleIndex {
 public:
  using Calls = std::span<const CallInstruction>;

  explicit ModuleIndex(const std::string& path);
  ModuleIndex(const ModuleIndex&) = delete;
  ModuleIndex& operator=(const ModuleIndex&) = delete;

  /// Returns null if no call returns to this address.
  [[nodiscard]] const CallInstruction* call_at(std::uint64_t return_address) const;
  /// Returns the calls that lie in the same machine function as this one.
  [[nodiscard]] Calls neighbours_of(const CallInstruction& call) const;

  /// Returns the name of the import that is called, as the source would have it, or an empty text.
  [[nodiscard]] const std::string& callee_of(const CallInstruction& call) const;
  [[nodiscard]] Calls calls() const { return code_.calls; }

  [[nodiscard]] std::vector<const CallInstruction*> calls_to(std::uint64_t function) const;
  [[nodiscard]] std::vector<const CallInstruction*> calls_to(const std::string& symbol) const;
  /// Returns the names by which other modules may call the function.
  std::vector<std::string> symbols_of(std::uint64_t function);

  /// Returns the frames of the call that returns to this address, innermost first.
  const std::vector<SourceLine>& frames_at(std::uint64_t return_address);

 private:
  ElfFile file_;
  std::optional<ElfFile> debug_file_;
  DebugInfo debug_;
  ModuleCalls code_;
  std::vector<std::string> callees_;  // for each import
  std::unordered_map<std::uint64_t, std::vector<const CallInstruction*>> by_target_;
  std::unordered_map<std::string_view, std::vector<const CallInstruction*>> by_symbol_;
  std::unordered_map<std::uint64_t, std::vector<SourceLine>> frames_;
};

/// The programs of a suite often share libraries, which are then read only once.
using ModuleIndexes = std::map<std::string, ModuleIndex>;

}  // namespace stressmin
