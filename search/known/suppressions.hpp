#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Files of suppressions, in ThreadSanitizer's format. docs/known.md has the types.

namespace stressmin {

struct Suppression {
  [[nodiscard]] std::string text() const { return type + ':' + pattern; }

  /// The pattern may match anywhere in a name that is not empty. In it, `*` stands for any text, a
  /// `^` that comes first for the name's beginning, and `$` for its end.
  [[nodiscard]] bool matches(std::string_view name) const;

  std::string type;
  std::string pattern;
};

using Suppressions = std::vector<Suppression>;

/// Throws an Error with the number of a bad line. `origin` is what to call the text there.
Suppressions parse_suppressions(std::string_view text, const std::string& origin);
Suppressions read_suppressions(const std::string& path);

/// Returns the last value of `suppressions` in a list such as TSAN_OPTIONS, or nothing.
std::string suppressions_file_in(std::string_view options);

}  // namespace stressmin
