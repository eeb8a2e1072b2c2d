#pragma once

#include "ddmin/numbers/tokens.hpp"
#include "trace/identity.hpp"

namespace stressmin {

/// The functions, loops and statements of a source file, as far as its brackets and keywords show
/// them. A mistake here costs no more than a build, since every candidate is tested.
struct Outline {
  /// A lambda is part of the function around it.
  struct Function {
    std::string_view name;
    std::uint32_t first_line = 0;
    std::uint32_t last_line = 0;
    bool is_in_class = false;  // that is not a test's fixture or its settings
  };

  struct PlacedToken : Token {
    std::uint32_t statement = 0;  // the index of its first token
    std::uint32_t function = kNone;
    std::string_view defines;  // the name whose value or size it is part of
    std::string_view callee;   // the word before the innermost parenthesis around it
    bool is_in_class = false;
    bool is_in_loop = false;
    bool is_in_loop_header = false;
    bool is_in_condition = false;  // of an `if` or a `switch`
  };

  explicit Outline(std::string_view source);

  /// Returns the function that has this line, or kNone.
  [[nodiscard]] std::uint32_t function_at(std::uint32_t line) const;

  /// Returns the text of the token so far from `index`, or nothing beyond the ends.
  [[nodiscard]] std::string_view text_near(std::size_t index, int distance) const;

  /// Returns whether a word of the token's statement has one of these parts, in any case.
  [[nodiscard]] bool statement_mentions(std::size_t index,
                                        std::initializer_list<std::string_view> parts) const;

  std::vector<PlacedToken> tokens;
  std::vector<Function> functions;
};

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> wanted);

/// Returns whether the word has one of these parts, in any case.
bool mentions(std::string_view word, std::initializer_list<std::string_view> parts);

}  // namespace stressmin
