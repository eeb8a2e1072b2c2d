#include "ddmin/numbers/outline.hpp"

#include <algorithm>
#include <cctype>

namespace stressmin {
namespace {

using PlacedToken = Outline::PlacedToken;

class OutlineBuilder {
 public:
  explicit OutlineBuilder(Outline& outline) : outline_(outline), tokens_(outline.tokens) {}

  void add(const Token& token) {
    const auto index = static_cast<std::uint32_t>(tokens_.size());
    PlacedToken& placed = tokens_.emplace_back(open_.back().context);
    static_cast<Token&>(placed) = token;
    const std::string_view text = token.text;
    if (is_one_of(text, {"(", "["}) || (text == "{" && !opens_block(index))) {
      open_bracket(index);
    } else if (text == "{") {
      open_block(index);
    } else if (is_one_of(text, {")", "]", "}"}) && open_.size() > 1) {
      close(index);
    } else if (text == "=") {
      open_.back().context.defines = name_before(index);
    } else if (text == ",") {
      open_.back().context.defines = open_.back().defines;
    } else if (text == ";" && open_.back().is_block) {
      begin_statement(index + 1);
    } else if (is_one_of(text, {"for", "while", "do"})) {
      open_.back().context.is_in_loop = true;
    }
  }

 private:
  struct Bracket {
    PlacedToken context;  // of the next token inside it
    bool is_block = true;
    bool is_loop_body = false;
    std::string_view defines;  // what all of it is part of
  };

  void begin_statement(std::uint32_t index) {
    PlacedToken& context = open_.back().context;
    context.statement = index;
    context.defines = {};
    context.is_in_loop = open_.back().is_loop_body;
  }

  [[nodiscard]] std::string_view name_before(std::uint32_t index) const {
    return index > 0 && tokens_[index - 1].kind == Token::Kind::word ? tokens_[index - 1].text : "";
  }

  [[nodiscard]] bool statement_has(std::uint32_t index,
                                   std::initializer_list<std::string_view> words) const {
    return std::any_of(tokens_.begin() + tokens_[index].statement, tokens_.begin() + index,
                       [&](const Token& token) { return is_one_of(token.text, words); });
  }

  [[nodiscard]] bool opens_class(std::uint32_t index) const {
    return statement_has(index, {"class", "struct", "union"}) &&
           outline_.text_near(index, -1) != ")" && !statement_has(index, {"=", "enum"});
  }

  /// Any other brace begins an initializer.
  [[nodiscard]] bool opens_block(std::uint32_t index) const {
    const bool is_scope =
        open_.back().is_block && !statement_has(index, {"="}) &&
        statement_has(index, {"namespace", "extern", "enum", "class", "struct", "union"});
    const bool has_return_type = statement_has(index, {"->"}) && !statement_has(index, {"new"});
    return is_scope || has_return_type ||
           is_one_of(outline_.text_near(index, -1),
                     {")", "]", ";", "{", "}", ":", "else", "do", "try", "const", "noexcept",
                      "mutable", "override"});
  }

  void open_bracket(std::uint32_t index) {
    PlacedToken context = open_.back().context;
    const std::string_view name = name_before(index);
    // In `Queue queue(64)` and `int slots[64]`, a type comes before the name.
    const bool is_declared = index > 1 && !name.empty() && open_.back().is_block &&
                             (is_one_of(outline_.text_near(index, -2), {">", ">>", "*", ","}) ||
                              (!name_before(index - 1).empty() &&
                               !is_one_of(name_before(index - 1), {"return", "else", "new"})));
    if (is_declared && context.defines.empty()) context.defines = name;
    if (tokens_[index].text != "[" && !name.empty()) context.callee = name;
    context.is_in_loop_header |= is_one_of(name, {"for", "while"});
    context.is_in_condition |= is_one_of(name, {"if", "switch"});
    open_.push_back({context, false, false, context.defines});
  }

  void open_block(std::uint32_t index) {
    const PlacedToken outer = tokens_[index];
    PlacedToken context;
    context.function = outer.function;
    context.is_in_class = outer.is_in_class;
    if (opens_class(index)) {
      context.is_in_class =
          !outline_.statement_mentions(index, {"test", "fixture", "config", "options", "params"});
    } else if (outer.function == kNone && statement_has(index, {"(", "["})) {
      context.function = add_function(index);
    }
    open_.push_back({context, true, outer.is_in_loop});
    begin_statement(index + 1);
  }

  std::uint32_t add_function(std::uint32_t brace) {
    const std::uint32_t statement = tokens_[brace].statement;
    std::uint32_t parenthesis = statement;
    while (parenthesis < brace && tokens_[parenthesis].text != "(") ++parenthesis;
    outline_.functions.push_back(
        {.name = name_before(parenthesis),
         .first_line = tokens_[statement].line,
         .is_in_class = tokens_[brace].is_in_class || outline_.text_near(parenthesis, -2) == "::"});
    return static_cast<std::uint32_t>(outline_.functions.size() - 1);
  }

  void close(std::uint32_t index) {
    const Bracket closed = open_.back();
    open_.pop_back();
    if (!closed.is_block) return;
    if (closed.context.function != kNone)
      outline_.functions[closed.context.function].last_line = tokens_[index].line;
    if (open_.back().is_block) begin_statement(index + 1);
  }

  Outline& outline_;
  std::vector<PlacedToken>& tokens_;
  std::vector<Bracket> open_ = {Bracket()};
};

}  // namespace

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> wanted) {
  return std::ranges::find(wanted, text) != wanted.end();
}

bool mentions(std::string_view word, std::initializer_list<std::string_view> parts) {
  std::string lower(word);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return lower.find(part) != std::string::npos; });
}

Outline::Outline(std::string_view source) {
  OutlineBuilder builder(*this);
  for (const Token& token : tokenize(source)) builder.add(token);
}

std::uint32_t Outline::function_at(std::uint32_t line) const {
  const auto found = std::ranges::find_if(functions, [&](const Function& each) {
    return each.first_line <= line && line <= each.last_line;
  });
  return found == functions.end() ? kNone : static_cast<std::uint32_t>(found - functions.begin());
}

std::string_view Outline::text_near(std::size_t index, int distance) const {
  index += static_cast<std::size_t>(distance);
  return index < tokens.size() ? tokens[index].text : "";
}

bool Outline::statement_mentions(std::size_t index,
                                 std::initializer_list<std::string_view> parts) const {
  const std::uint32_t statement = tokens[index].statement;
  for (std::size_t at = statement; at < tokens.size() && tokens[at].statement == statement; ++at) {
    if (mentions(tokens[at].text, parts)) return true;
  }
  return false;
}

}  // namespace stressmin
