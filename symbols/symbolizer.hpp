#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "trace/run.hpp"

namespace stressmin {

/// Turns the addresses of a run into the user's functions, lines and variables. It reads the
/// modules' files, so it works after the process has gone, and remembers what it has read.
class Symbolizer {
 public:
  /// For a binary, code without debug information is given its instruction.
  explicit Symbolizer(bool is_binary);
  ~Symbolizer();

  /// Fills CallStack::source, leaving out the frames of the standard library and of stressmin.
  void resolve(Run& run, CallStackIndex call_stack);

  /// Returns the name of the global variable, or part of one, at a run-time address.
  std::optional<std::string> global_name(const Run& run, std::uint64_t address);

  /// Returns the name of the local variable, or part of one, at an address within a
  /// Region::Kind::frame.
  std::optional<std::string> local_name(const Run& run, const Region& frame, std::uint64_t address);

 private:
  struct File;

  File& file_of(const Module& module);

  bool is_binary_;
  std::map<std::string, std::unique_ptr<File>> files_;
};

}  // namespace stressmin
