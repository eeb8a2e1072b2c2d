#include "ddmin/numbers/tokens.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

namespace stressmin {
namespace {

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view source) : rest_(source) {}

  std::vector<Token> run() && {
    while (!rest_.empty()) step();
    end_directive();
    return std::move(tokens_);
  }

 private:
  void step() {
    const char c = rest_.front();
    if (rest_.starts_with("\\\n") || rest_.starts_with("\\\r\n")) {
      take(after("\n"));
    } else if (c == '\n') {
      end_directive();
      take(1);
    } else if (rest_.starts_with("//")) {
      take(rest_.find('\n'));
    } else if (rest_.starts_with("/*")) {
      take(after("*/", 2));
    } else if (c == '"' || c == '\'') {
      take(length_of_string());
    } else if (is_word_character(c)) {
      is_digit(c) ? add(Token::Kind::number, length_of_number()) : add_word();
    } else if (std::ispunct(static_cast<unsigned char>(c)) != 0) {
      if (c == '#' && !directive_) directive_ = tokens_.size();
      add(Token::Kind::sign, length_of_sign());
    } else {
      take(1);
    }
  }

  [[nodiscard]] std::size_t after(std::string_view end, std::size_t from = 0) const {
    return std::min(rest_.find(end, from), rest_.size()) + end.size();
  }

  std::string_view take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    line_ += static_cast<std::uint32_t>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void add(Token::Kind kind, std::size_t length) { tokens_.push_back({kind, take(length), line_}); }

  void add_word() {
    const auto length = static_cast<std::size_t>(
        std::ranges::find_if_not(rest_, is_word_character) - rest_.begin());
    if (!rest_.substr(length - 1).starts_with("R\"")) return add(Token::Kind::word, length);
    const std::string_view delimiter =
        rest_.substr(length + 1, rest_.find('(', length) - length - 1);
    take(after(std::string(")").append(delimiter).append("\""), length));
  }

  [[nodiscard]] std::size_t length_of_string() const {
    std::size_t at = 1;
    while (at < rest_.size() && rest_[at] != rest_.front() && rest_[at] != '\n')
      at += rest_[at] == '\\' ? 2 : 1;
    return at < rest_.size() && rest_[at] == '\n' ? at : at + 1;
  }

  [[nodiscard]] std::size_t length_of_number() const {
    std::size_t at = 1;
    while (at < rest_.size() &&
           (is_word_character(rest_[at]) || rest_[at] == '.' || rest_[at] == '\'' ||
            ((rest_[at] == '+' || rest_[at] == '-') && std::tolower(rest_[at - 1]) == 'e')))
      ++at;
    return at;
  }

  [[nodiscard]] std::size_t length_of_sign() const {
    constexpr auto kPairs = std::to_array<std::string_view>(
        {"==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "::", "->", "<<",
         ">>", "++", "--"});
    return std::ranges::count(kPairs, rest_.substr(0, 2)) > 0 ? 2 : 1;
  }

  void end_directive() {
    if (!directive_) return;
    const std::size_t begin = *directive_;
    directive_.reset();
    if (tokens_.size() < begin + 4 || tokens_[begin + 1].text != "define")
      return tokens_.resize(begin);
    tokens_[begin + 1] = tokens_[begin + 2];
    tokens_[begin + 2] = {Token::Kind::sign, "=", line_};
    tokens_.push_back({Token::Kind::sign, ";", line_});
  }

  std::string_view rest_;
  std::uint32_t line_ = 1;
  std::vector<Token> tokens_;
  std::optional<std::size_t> directive_;  // its first token
};

bool has_exponent_or_point(std::string_view digits) {
  return digits.find_first_of("xX") == std::string_view::npos &&
         digits.find_first_of(".eE") != std::string_view::npos;
}

}  // namespace

std::vector<Token> tokenize(std::string_view source) { return Tokenizer(source).run(); }

std::optional<Literal> literal_of(std::string_view number) {
  const bool is_hexadecimal = number.starts_with("0x") || number.starts_with("0X");
  const std::string_view digits = number.substr(
      0,
      number.find_first_not_of(is_hexadecimal ? "0123456789'abcdefABCDEFxX" : "0123456789'.eE+"));
  // Octal and binary numbers are modes and masks.
  if (digits.empty() || (!is_hexadecimal && number.size() > 1 && number.front() == '0'))
    return std::nullopt;
  std::string plain(digits.substr(is_hexadecimal ? 2 : 0));
  std::erase(plain, '\'');
  const char* end = plain.data() + plain.size();
  constexpr double kLargest = 1e15;
  double value = 0;
  const std::from_chars_result read =
      std::from_chars(plain.data(), end, value,
                      is_hexadecimal ? std::chars_format::hex : std::chars_format::general);
  if (read.ec != std::errc() || read.ptr != end || value != std::floor(value) || value < 0 ||
      value > kLargest)
    return std::nullopt;
  return Literal{digits, static_cast<std::uint64_t>(value)};
}

std::string written_like(std::string_view digits, std::uint64_t value) {
  return std::to_string(value) + (has_exponent_or_point(digits) ? ".0" : "");
}

}  // namespace stressmin
