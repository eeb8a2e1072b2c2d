#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ddmin/numbers/tokens.hpp"

// Where a delay can be written into C or C++ source, as far as its brackets and keywords show. No
// site changes what the code computes. A mistake here costs a build, since the compiler tells of
// it.

namespace stressmin {

struct DelaySite {
  enum class Form : std::uint8_t {
    before,        // a statement of a block, or that block's end
    before_body,   // the body of an `if` or a loop, which has no braces yet
    after_return,  // between the computing of a result and its return
    after_value,   // between the computing of a value and its store
  };

  bool operator==(const DelaySite&) const = default;

  Form form = Form::before;
  std::size_t begin = 0;  // These two are offsets, around the statement or the value.
  std::size_t end = 0;
  std::uint32_t line = 0;
};

struct Delay {
  DelaySite site;
  std::string statement;
};

struct DelayedSource {
  std::string text;
  std::vector<std::uint32_t>
      old_lines;  // for each line from 1, that at which it was inserted or was
};

class DelaySites {
 public:
  enum class Language : std::uint8_t { c, cpp };

  DelaySites(std::string text, Language language);
  DelaySites(const DelaySites&) = delete;
  DelaySites& operator=(const DelaySites&) = delete;

  /// These two return sites of the statements that begin on a line, or else of the one that goes on
  /// there. Those that have the word `hint` come first.
  [[nodiscard]] std::vector<DelaySite> before(std::uint32_t line, std::string_view hint) const;
  [[nodiscard]] std::vector<DelaySite> inside(std::uint32_t line, std::string_view hint) const;

  /// `declaration` is that of the C function which the delays call. A header may serve both
  /// languages.
  [[nodiscard]] DelayedSource with(std::span<const Delay> delays, const std::string& declaration,
                                   bool is_header) const;

  [[nodiscard]] std::uint32_t line_at(std::size_t offset) const;

 private:
  [[nodiscard]] std::string_view at(std::size_t index) const {
    return index < tokens_.size() ? tokens_[index].text : "";
  }
  [[nodiscard]] std::size_t offset_of(std::size_t index) const;
  [[nodiscard]] std::size_t opener_of(std::size_t index) const;
  [[nodiscard]] std::size_t next_at_depth(std::size_t index, std::string_view sign) const;
  [[nodiscard]] bool is_block(std::size_t opener) const;
  [[nodiscard]] bool begins_statement(std::size_t index) const;
  [[nodiscard]] bool begins_body(std::size_t index) const;
  [[nodiscard]] std::vector<std::size_t> statements_at(std::uint32_t line,
                                                       std::string_view hint) const;

  std::string text_;
  Language language_;
  std::vector<Token> tokens_;
};

}  // namespace stressmin
