#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Watching code that was built without stressmin, after Fiedor and Vojnar, "Noise-based Testing and
// Analysis of Multi-threaded C/C++ Programs on the Binary Level".

namespace stressmin {

/// A function of the program's own, and what a call of it means.
struct DeclaredFunction {
  /// Trace files store these numbers.
  enum class Role : std::uint8_t { acquire, release, wait, signal, show };
  /// Those that are passed in registers.
  static constexpr std::uint32_t kMostArguments = 6;

  std::string name;  // a symbol, "0x11a0" in the executable, or "libfoo.so+0x11a0"
  Role role = Role::show;
  /// Which argument is the object, from 1, or 0 for none. For `show`, how many to print.
  std::uint32_t argument = 0;

  bool operator==(const DeclaredFunction&) const = default;
};

inline constexpr auto kRoleNames =
    std::to_array<std::string_view>({"acquire", "release", "wait", "signal", "show"});

/// The machine code that is to be rewritten when the program starts.
struct Watch {
  [[nodiscard]] bool empty() const { return *this == Watch(); }
  bool operator==(const Watch&) const = default;

  bool memory = false;  // of the executable
  std::vector<std::string> libraries;
  std::vector<DeclaredFunction> functions;
};

/// What can and cannot be seen of a program's memory accesses.
struct ObservedCode {
  struct Rewritten {
    std::string name;
    std::uint64_t instructions = 0;  // that are watched
    std::uint64_t trapped = 0;       // of those, reached by a signal since no jump fits
    std::uint64_t left_alone = 0;
    std::uint64_t unlisted_bytes = 0;  // of code that no unwind table covers
  };

  bool is_preloaded = false;
  std::vector<Rewritten> watched;
  std::vector<std::string> awaited;    // libraries that are watched when dlopen brings them in
  std::vector<std::string> unwatched;  // without the C and C++ run-time libraries
  std::uint64_t functions = 0;         // declared ones
};

}  // namespace stressmin
