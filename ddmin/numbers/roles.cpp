#include "ddmin/numbers/roles.hpp"

#include <algorithm>

namespace stressmin {
namespace {

class RoleFinder {
 public:
  RoleFinder(const Outline& outline, const SourceUsage& usage)
      : outline_(outline), tokens_(outline.tokens), usage_(usage) {
    find_test_functions();
    for (const Outline::PlacedToken& token : tokens_) {
      if (usage.spawning_lines.contains(token.line)) spawning_statements_.insert(token.statement);
    }
  }

  [[nodiscard]] std::vector<Role> find() const {
    std::vector<Role> roles(tokens_.size());
    for (std::size_t index = 0; index < tokens_.size(); ++index) {
      if (test_functions_.contains(tokens_[index].function)) roles[index] = own_role_of(index);
    }
    while (pass_on_to_definitions(roles)) continue;
    return roles;
  }

 private:
  /// The test is what the threads begin in, and what starts them. A function that a thread calls
  /// outside any loop is part of that too. What is called in a loop is the code under test.
  void find_test_functions() {
    std::set<std::uint32_t> lines_in_loops;
    for (const Outline::PlacedToken& token : tokens_) {
      if (token.is_in_loop) lines_in_loops.insert(token.line);
    }
    for (const std::uint32_t line : usage_.spawning_lines) add_test_function(line);
    for (const SourceUsage::Stack& stack : usage_.of_main_thread) add_test_function(stack.front());
    for (const SourceUsage::Stack& stack : usage_.of_other_threads) {
      for (const std::uint32_t line : stack) {
        if (!add_test_function(line) || lines_in_loops.contains(line)) break;
      }
    }
  }

  bool add_test_function(std::uint32_t line) {
    const std::uint32_t function = outline_.function_at(line);
    if (function == kNone || outline_.functions[function].is_in_class) return false;
    test_functions_.insert(function);
    test_names_.insert(outline_.functions[function].name);
    return true;
  }

  [[nodiscard]] Role own_role_of(std::size_t index) const {
    const Outline::PlacedToken& token = tokens_[index];
    if (token.is_in_loop_header) return Role::driver;
    if (mentions(token.callee, {"seed", "srand"}) ||
        outline_.statement_mentions(index, {"timeout", "wait_for", "wait_until", "timed"}))
      return Role::none;
    if (outline_.statement_mentions(index, {"assert", "check", "expect", "require", "verify"}))
      return Role::check;
    if (!token.callee.empty() &&
        (spawning_statements_.contains(token.statement) || test_names_.contains(token.callee)))
      return Role::driver;
    if (token.line == usage_.failing_line || token.is_in_condition ||
        tokens_[token.statement].text == "return")
      return Role::check;
    if (!token.is_in_loop && outline_.statement_mentions(index, {"sleep", "seconds", "now"}))
      return Role::driver;
    if (outline_.text_near(index, -1) == "%")
      return is_choice_of_operation(index) ? Role::none : Role::range;
    const bool is_capacity =
        !token.is_in_loop && !token.callee.empty() &&
        (mentions(token.text, {"capacity", "size", "slots", "buckets"}) ||
         mentions(token.callee, {"create", "resize", "queue", "ring", "buffer"}));
    return is_capacity || is_size(index) ? Role::range : Role::other;
  }

  /// In `random() % 100 < 30`, a lower range would leave operations out.
  [[nodiscard]] bool is_choice_of_operation(std::size_t index) const {
    const auto is_comparison = [](std::string_view text) {
      return is_one_of(text, {"<", ">", "<=", ">=", "=="});
    };
    if (is_comparison(outline_.text_near(index, 1))) return true;
    for (std::size_t at = index;
         at < tokens_.size() && tokens_[at].function == tokens_[index].function; ++at) {
      if (tokens_[at].text == tokens_[index].defines &&
          (is_comparison(outline_.text_near(at, 1)) || tokens_[at].callee == "switch"))
        return true;
    }
    return false;
  }

  /// Returns whether it is an argument of a template or a constructor, or the bound of an array.
  [[nodiscard]] bool is_size(std::size_t index) const {
    const Outline::PlacedToken& token = tokens_[index];
    const std::string_view before = outline_.text_near(index, -1);
    const std::string_view after = outline_.text_near(index, 1);
    if (is_one_of(before, {"<", ","}) && is_one_of(after, {">", ">>"})) return true;
    const bool is_argument =
        is_one_of(before, {"(", "[", ","}) && is_one_of(after, {")", "]", ","});
    return is_argument && !token.defines.empty() &&
           (token.defines == token.callee || token.defines == outline_.text_near(index, -2)) &&
           !outline_.statement_mentions(index, {"atomic", "mt19937", "minstd", "engine", "char"});
  }

  /// Returns whether any role has changed.
  bool pass_on_to_definitions(std::vector<Role>& roles) const {
    std::map<std::string_view, Role> by_name;
    for (std::size_t index = 0; index < tokens_.size(); ++index) {
      if (tokens_[index].kind == Token::Kind::word)
        by_name[tokens_[index].text] = std::max(by_name[tokens_[index].text], roles[index]);
    }
    bool has_changed = false;
    for (std::size_t index = 0; index < tokens_.size(); ++index) {
      const Outline::PlacedToken& token = tokens_[index];
      const bool is_of_test =
          token.function == kNone ? !token.is_in_class : test_functions_.contains(token.function);
      // In `std::array<std::thread, 8> threads`, the name comes after the size.
      const std::string_view name = outline_.text_near(index, 1) == ">" && token.defines.empty()
                                        ? outline_.text_near(index, 2)
                                        : token.defines;
      if (!is_of_test || name.empty() || by_name[name] <= roles[index] || token.is_in_loop ||
          outline_.text_near(index, 1) == "=")
        continue;
      roles[index] = by_name[name];
      has_changed = true;
    }
    return has_changed;
  }

  const Outline& outline_;
  const std::vector<Outline::PlacedToken>& tokens_;
  const SourceUsage& usage_;
  std::set<std::uint32_t> test_functions_;
  std::set<std::string_view> test_names_;
  std::set<std::uint32_t> spawning_statements_;
};

}  // namespace

std::vector<Role> roles_in(const Outline& outline, const SourceUsage& usage) {
  return RoleFinder(outline, usage).find();
}

}  // namespace stressmin
