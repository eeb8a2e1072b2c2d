#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace stressmin {

/// A change to one environment variable. It never holds what the variable was before, so it can be
/// stored without giving the user's own values away.
struct VariableChange {
  enum class Kind : std::uint8_t { set, unset, append, prepend };

  /// Reads NAME=VALUE, which sets a variable, or NAME, which removes one.
  static VariableChange parse(const std::string& text);

  auto operator<=>(const VariableChange&) const = default;

  Kind kind = Kind::set;
  std::string name;
  std::string value;
  std::string separator;  // between the value and an old one that is not empty
};

using EnvironmentChanges = std::vector<VariableChange>;

/// Returns what a variable would be after the changes, which is nothing if it would not be set.
std::string value_after(const EnvironmentChanges& changes, const std::string& name);

/// Makes the changes, in their order, to this process's environment.
void change_environment(const EnvironmentChanges& changes);

}  // namespace stressmin
