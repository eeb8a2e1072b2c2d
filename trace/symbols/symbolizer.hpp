#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "trace/run.hpp"
#include "trace/symbols/debug_info.hpp"
#include "trace/symbols/region_index.hpp"

namespace stressmin {

/// Returns whether a source file is not the user's. The test frameworks count as standard. Other
/// libraries under /usr/include stay visible: they are often the code under test.
bool is_standard_header(std::string_view file);

/// Turns the addresses of a run into the user's functions, lines and variables. It reads the
/// modules' files, so it works after the process has gone, and remembers what it has read.
class Symbolizer {
 public:
  /// For a binary, code without debug information is given its instruction.
  explicit Symbolizer(bool is_binary);
  ~Symbolizer();

  /// Fills CallStack::source and CallStack::library. The frames of stressmin and of test frameworks
  /// are in neither.
  void resolve(Run& run, CallStackIndex call_stack);

  /// Returns the global or local variable, or the part of one, at a run-time address in these
  /// regions.
  std::optional<Member> variable_at(const Run& run, RegionIndex::Found regions,
                                    std::uint64_t address);

  /// Returns the thread-local variable, or the part of one, so far below the thread's pointer.
  std::optional<Member> thread_local_at(const Run& run, std::uint64_t below);

  const std::vector<DebugInfo::Pointer>& pointers_at(const Run& run, CodeAddress code);

 private:
  struct File;

  File& file_of(const Module& module);
  std::optional<Member> global_at(const Run& run, std::uint64_t address);

  bool is_binary_;
  std::map<std::string, std::unique_ptr<File>> files_;
};

}  // namespace stressmin
