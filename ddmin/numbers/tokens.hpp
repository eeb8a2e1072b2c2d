#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stressmin {

/// A word, a number or a sign of C or C++ source.
struct Token {
  enum class Kind : std::uint8_t { word, number, sign };

  Kind kind = Kind::sign;
  std::string_view text;  // a part of the source, except in what stands for a directive
  std::uint32_t line = 0;
};

/// Leaves out comments, strings and directives. But `#define N 8` gives the tokens of `# N = 8;`.
std::vector<Token> tokenize(std::string_view source);

/// The digits of a literal, without a suffix such as `UL` or `ms`.
struct Literal {
  std::string_view digits;
  std::uint64_t value = 0;
};

/// Returns nothing unless the number is whole. `1e6` and `0x400` are.
std::optional<Literal> literal_of(std::string_view number);

/// Returns the value in the notation of `digits`, as far as that decides its type.
std::string written_like(std::string_view digits, std::uint64_t value);

}  // namespace stressmin
