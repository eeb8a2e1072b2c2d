#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "symbols/elf_file.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// The DWARF of one module. Addresses are those in the file. Each compilation unit is indexed on
/// first use, because libdw's own scope lookup walks the whole unit for every address.
class DebugInfo {
 public:
  /// A stack frame that was live at `pc`, spanning [low, high).
  struct Frame {
    std::uint64_t pc;
    std::uint64_t low;
    std::uint64_t high;
  };

  explicit DebugInfo(const ElfFile& file);

  /// Returns the frames at `pc`, inlined ones included, innermost first.
  std::vector<SourceLine> lines_at(std::uint64_t pc);

  /// Returns text such as "accounts[1].amount" for an address inside the variable that starts at
  /// `variable`.
  std::optional<std::string> global_name(std::uint64_t variable, std::uint64_t address);

  /// Does the same for a run-time address inside a frame.
  std::optional<std::string> local_name(const Frame& frame, std::uint64_t address);

 private:
  struct Span {
    std::uint64_t end;
    Dwarf_Die die;
  };
  using Spans = std::map<std::uint64_t, Span>;

  static void add_ranges(Spans& spans, Dwarf_Die die);
  static std::optional<Dwarf_Die> find(const Spans& spans, std::uint64_t address);

  void index(Dwarf_Die unit);
  void index_children(Dwarf_Die parent);

  /// Returns the function at `pc`, then each block and inlined call around `pc`, outermost first.
  std::vector<Dwarf_Die> scopes_at(std::uint64_t pc);

  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  std::map<Dwarf_Off, Dwarf_Die> unindexed_;
  Spans units_;
  Spans functions_;
  std::map<std::uint64_t, Dwarf_Die> variables_;
};

}  // namespace stressmin
