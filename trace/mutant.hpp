#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "trace/set_of.hpp"

namespace stressmin {

/// A way to weaken synchronization. Trace files store these numbers.
enum class Operator : std::uint8_t {
  drop_lock,
  split_lock,
  share_lock,
  drop_notify,
  notify_one,
  split_atomic,
  weaken_order,
};

inline constexpr auto kOperatorNames =
    std::to_array<std::string_view>({"drop-lock", "split-lock", "share-lock", "drop-notify",
                                     "notify-one", "split-atomic", "weaken-order"});

constexpr std::string_view name_of(Operator mutation) {
  return kOperatorNames.at(static_cast<std::size_t>(mutation));
}

using Operators = SetOf<Operator>;

/// The address to which a call returns.
struct CallSite {
  std::string module;  // the name of a library's file, or empty for the program
  std::uint64_t offset = 0;

  auto operator<=>(const CallSite&) const = default;
};

/// The calls that one line of source has become, in all its inlined copies and template instances.
struct CallSites {
  std::vector<CallSite> sites;
  std::uint32_t depth = 0;  // An operation lies at most so many calls below one, that one included.
};

/// A program with one operator applied at one line of its source.
///
/// To all that searches, reduces and explains, it is just another program. Only the runtime
/// (monitor/engine/mutator.hpp) and the reports know what has been changed.
struct Mutant {
  [[nodiscard]] std::string location() const { return file + ':' + std::to_string(line); }
  /// Returns text such as "drop-lock@queue.hpp:42".
  [[nodiscard]] std::string id() const { return std::string(name_of(mutation)) + '@' + location(); }

  Operator mutation = Operator::drop_lock;
  std::string file;  // its name, with as many folders as it takes to tell it from others
  std::uint32_t line = 0;
  std::string function;
  CallSites calls;
  CallSites locks;  // For split-lock, these take the lock.
};

}  // namespace stressmin
