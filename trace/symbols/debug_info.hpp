#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "trace/run.hpp"
#include "trace/symbols/elf_file.hpp"
#include "trace/symbols/types.hpp"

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
    std::uint64_t frame_pointer;  // or 0, if it is not known
  };

  /// A variable that is a pointer or a reference, or the result of an allocator of the standard
  /// library.
  struct Pointer {
    Type pointee;
    std::string variable;
    std::string function;
    std::uint32_t line = 0;  // of its declaration
    bool is_allocated = false;
  };

  explicit DebugInfo(const ElfFile& file);

  /// Returns the frames at `pc`, inlined ones included, innermost first.
  std::vector<SourceLine> lines_at(std::uint64_t pc);

  /// Returns the member, such as "accounts[1].amount", at an address inside the variable that
  /// starts at `variable`.
  std::optional<Member> global_at(std::uint64_t variable, std::uint64_t address);

  /// Does the same for an offset into the module's thread-locals.
  std::optional<Member> thread_local_at(std::uint64_t offset);

  /// Does the same for a run-time address inside a frame.
  std::optional<Member> local_at(const Frame& frame, std::uint64_t address);

  /// Returns the pointers that are in scope at `pc`, innermost first.
  const std::vector<Pointer>& pointers_at(std::uint64_t pc);

 private:
  struct Span {
    std::uint64_t end;
    Dwarf_Die die;
  };
  using Spans = std::map<std::uint64_t, Span>;

  static void add_ranges(Spans& spans, Dwarf_Die die);
  static std::optional<Dwarf_Die> find(const Spans& spans, std::uint64_t address);

  void index(Dwarf_Die unit);
  void index_children(Dwarf_Die parent, Dwarf_Die scope, Spans& functions);

  /// Returns a name such as "Queue::push" or "main::<lambda>". Namespaces other than std, and
  /// template arguments, are left out.
  std::string qualified_name(Dwarf_Die die);

  /// Returns the function at `pc`, then each block and inlined call around `pc`, outermost first.
  std::vector<Dwarf_Die> scopes_at(std::uint64_t pc);

  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;

  /// Entries are known by their addresses in memory, since offsets repeat in the files of split
  /// DWARF.
  std::unordered_map<const void*, Dwarf_Die>
      contents_;  // of each unit, which may be in such a file
  std::vector<Dwarf_Die> unindexed_;
  std::unordered_set<const void*> indexed_;
  std::unordered_map<const void*, Dwarf_Die>
      parents_;  // of functions and classes, where those have one
  std::unordered_map<std::uint64_t, std::vector<Pointer>> pointers_;
  Spans units_;
  /// These are by unit. Several units may describe one inline function, each with its own numbers
  /// for the files.
  std::unordered_map<const void*, Spans> functions_;
  std::map<std::uint64_t, Dwarf_Die> variables_;
  std::map<std::uint64_t, Dwarf_Die> thread_locals_;
};

}  // namespace stressmin
