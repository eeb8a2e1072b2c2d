#include "ddmin/numbers/constants.hpp"

#include <algorithm>
#include <bit>

#include "ddmin/numbers/roles.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using Number = TestNumbers::Number;

/// A total may have so many factors among the first so many numbers, and a further one that is no
/// number of the test, such as its two threads.
constexpr int kMostFactors = 3;
constexpr std::size_t kMostNumbersOfTotals = 12;
constexpr std::uint64_t kLargestFixedFactor = 16;
constexpr std::uint64_t kSmallestMultiplied = 50;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

SourceUsage::Stack lines_in(const CallStack& stack, std::string_view file) {
  SourceUsage::Stack lines;
  for (const SourceLine& frame : stack.source) {
    if (file_name(frame.file) == file) lines.insert(lines.begin(), frame.line);
  }
  return lines;
}

/// Returns the literal that begins at the token. `1 << 12` counts as one.
std::optional<Literal> literal_at(const Outline& outline, std::size_t index) {
  if (outline.tokens[index].kind != Token::Kind::number || outline.text_near(index, -1) == "<<")
    return std::nullopt;
  const std::optional<Literal> literal = literal_of(outline.tokens[index].text);
  if (!literal || outline.text_near(index, 1) != "<<") return literal;
  constexpr std::uint64_t kLongestShift = 40;
  const std::optional<Literal> shift = literal_of(outline.text_near(index, 2));
  if (!shift || literal->value != 1 || shift->value > kLongestShift) return std::nullopt;
  return Literal{{literal->digits.begin(), shift->digits.end()}, literal->value << shift->value};
}

/// Returns the name that has the literal's value, if there is one.
std::string name_at(const Outline& outline, std::size_t index) {
  const Outline::PlacedToken& token = outline.tokens[index];
  const bool is_whole_value =
      !is_one_of(outline.text_near(index, -1), {"[", "*", "+", "%", "<", ","}) &&
      !is_one_of(outline.text_near(index, 1), {"*", "+", "-", "/"});
  const bool is_variable =
      !token.is_in_loop && (token.callee.empty() || outline.text_near(index, -1) != "(");
  return std::string(is_whole_value && is_variable ? token.defines : "");
}

/// Literals without a name count as one number if they are equal, as the bound of an array and that
/// of its loop mostly are.
void add_literal(std::vector<Number>& numbers, const std::string& name, Literal literal,
                 Role role) {
  auto same = std::ranges::find_if(numbers, [&](const Number& each) {
    return each.name == name && each.value == literal.value && !each.literals.empty();
  });
  if (same == numbers.end()) same = numbers.insert(same, {name, literal.value, false});
  same->drives |= role == Role::driver;
  same->literals.push_back(literal.digits);
}

/// Returns the number at the end of an argument such as "1000", "-n1000" or "--rounds=1000".
std::optional<Literal> literal_of_argument(std::string_view argument) {
  const std::size_t digits = argument.find_last_not_of("0123456789") + 1;
  const std::string_view option = argument.substr(0, digits);
  const bool is_number =
      option.empty() || option.ends_with('=') || (option.size() == 2 && option.front() == '-');
  return is_number && !mentions(option, {"seed", "port", "gtest"})
             ? literal_of(argument.substr(digits))
             : std::nullopt;
}

}  // namespace

void add_usage(SourceUsage& usage, const Run& run, std::string_view file) {
  std::set<std::pair<CallStackIndex, bool>> seen;
  for (const Event& event : run.events) {
    if (event.call_stack == kNone ||
        !seen.emplace(event.call_stack, event.thread == kMainThread).second)
      continue;
    SourceUsage::Stack lines = lines_in(run.call_stacks[event.call_stack], file);
    if (event.kind == EventKind::spawn) usage.spawning_lines.insert(lines.begin(), lines.end());
    if (!lines.empty())
      (event.thread == kMainThread ? usage.of_main_thread : usage.of_other_threads)
          .insert(std::move(lines));
  }
  if (!run.failure || run.failure->call_stack == kNone ||
      run.failure->kind != FailureKind::assertion)
    return;
  const SourceUsage::Stack lines = lines_in(run.call_stacks[run.failure->call_stack], file);
  if (!lines.empty()) usage.failing_line = lines.back();
}

TestNumbers::TestNumbers(std::string_view source, const SourceUsage& usage,
                         const std::map<std::string, std::string>& macros,
                         std::vector<std::string> arguments)
    : source_(source), arguments_(std::move(arguments)) {
  const Outline outline(source);
  const std::vector<Role> roles = roles_in(outline, usage);
  add_arguments();
  const bool has_numeric_argument = !numbers_.empty();
  std::vector<std::pair<Literal, Role>> expected;
  for (std::size_t index = 0; index < roles.size(); ++index) {
    const Outline::PlacedToken& token = outline.tokens[index];
    const auto macro = macros.find(std::string(token.text));
    const std::optional<Literal> literal =
        macro != macros.end() ? literal_of(macro->second) : literal_at(outline, index);
    // A lower divisor would make the test larger, and a default is not used beside its argument.
    const bool is_unused =
        has_numeric_argument && literal && outline.statement_mentions(index, {"argc"});
    if (!literal || literal->value <= kLowestNumber || roles[index] == Role::none || is_unused ||
        mentions(token.defines, {"seed"}) || macros.contains(std::string(token.defines)) ||
        is_one_of(outline.text_near(index, -1), {"/", "-", ">>"}) ||
        mentions(token.callee, {"strto", "stoi", "stol", "stou"}))
      continue;
    if (roles[index] <= Role::check) {
      if (macro == macros.end()) expected.emplace_back(*literal, roles[index]);
    } else if (macro == macros.end()) {
      add_literal(numbers_, name_at(outline, index), *literal, roles[index]);
    } else if (std::ranges::count(numbers_, macro->first, &Number::name) == 0) {
      numbers_.push_back({macro->first, literal->value});
    }
  }
  std::ranges::stable_sort(numbers_, std::greater(), &Number::drives);
  for (std::size_t index = numbers_.size(); index-- > 0;) {
    // A consumer's loop may run to the total of all producers.
    const Number number = numbers_[index];
    if (number.literals.empty() || factors_of(number.value, 2).empty()) continue;
    numbers_.erase(numbers_.begin() + static_cast<std::ptrdiff_t>(index));
    for (const std::string_view literal : number.literals)
      expected.emplace_back(Literal{literal, number.value}, Role::check);
  }
  // Outside a check, only a product of several numbers is more than a coincidence.
  for (const auto& [literal, role] : expected)
    totals_.push_back(
        {literal.digits, literal.value, factors_of(literal.value, role == Role::check ? 1 : 2)});
}

void TestNumbers::add_arguments() {
  for (std::uint32_t index = 0; index < arguments_.size(); ++index) {
    const std::optional<Literal> literal = literal_of_argument(arguments_[index]);
    const bool follows_seed = index > 0 && arguments_[index - 1].ends_with("seed");
    if (!literal || literal->value <= kLowestNumber || follows_seed) continue;
    numbers_.push_back({.value = literal->value, .argument = index});
  }
}

/// Returns the numbers with the largest product that makes up the value, or none.
std::vector<std::size_t> TestNumbers::factors_of(std::uint64_t value, int fewest_factors) const {
  const std::size_t count = std::min(numbers_.size(), kMostNumbersOfTotals);
  std::vector<std::size_t> best;
  std::uint64_t best_product = 0;
  for (unsigned subset = 1; subset < 1U << count; ++subset) {
    if (std::popcount(subset) < fewest_factors || std::popcount(subset) > kMostFactors) continue;
    std::vector<std::size_t> factors;
    std::uint64_t rest = value;
    for (std::size_t index = 0; index < count && rest != 0; ++index) {
      if ((subset >> index & 1) == 0) continue;
      rest = numbers_[index].drives && rest % numbers_[index].value == 0
                 ? rest / numbers_[index].value
                 : 0;
      factors.push_back(index);
    }
    const std::uint64_t product = rest == 0 ? 0 : value / rest;
    if (product <= best_product ||
        rest > (product < kSmallestMultiplied || fewest_factors > 1 ? 1 : kLargestFixedFactor))
      continue;
    best_product = product;
    best = std::move(factors);
  }
  return best;
}

std::uint64_t TestNumbers::value_of(const Total& total, const Values& values) const {
  std::uint64_t value = total.value;
  for (const std::size_t factor : total.factors)
    value = value / numbers_[factor].value * values[factor];
  return value;
}

/// A patch cannot change a flag, so the source defines such a macro again.
std::string TestNumbers::prologue_for(const Values& values) const {
  const char* newline = source_.find("\r\n") == std::string_view::npos ? "\n" : "\r\n";
  std::string prologue;
  for (std::size_t index = 0; index < numbers_.size(); ++index) {
    const Number& number = numbers_[index];
    if (number.literals.empty() && number.argument == kNone && values[index] != number.value)
      prologue += "#undef " + number.name + newline + "#define " + number.name + ' ' +
                  std::to_string(values[index]) + newline;
  }
  return prologue;
}

std::string TestNumbers::source_with(const Values& values) const {
  std::map<const char*, std::pair<std::size_t, std::string>, std::greater<>> changes;
  const auto change = [&](std::string_view literal, std::uint64_t from, std::uint64_t to) {
    if (from != to) changes[literal.data()] = {literal.size(), written_like(literal, to)};
  };
  for (std::size_t index = 0; index < numbers_.size(); ++index) {
    for (const std::string_view literal : numbers_[index].literals)
      change(literal, numbers_[index].value, values[index]);
  }
  for (const Total& total : totals_) change(total.literal, total.value, value_of(total, values));
  std::string text(source_);
  for (const auto& [begin, each] : changes)
    text.replace(static_cast<std::size_t>(begin - source_.data()), each.first, each.second);
  return text.insert(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0,
                     prologue_for(values));
}

std::vector<std::string> TestNumbers::arguments_with(const Values& values) const {
  std::vector<std::string> arguments = arguments_;
  for (std::size_t index = 0; index < numbers_.size(); ++index) {
    if (numbers_[index].argument == kNone) continue;
    std::string& argument = arguments[numbers_[index].argument];
    argument.erase(argument.find_last_not_of("0123456789") + 1)
        .append(std::to_string(values[index]));
  }
  return arguments;
}

std::vector<NumberEdit> TestNumbers::edits_for(const Values& values, std::string_view file) const {
  const auto location = [&](const char* at) {
    const std::string_view before =
        source_.substr(0, static_cast<std::size_t>(at - source_.data()));
    return std::string(file) + ':' + std::to_string(1 + std::ranges::count(before, '\n'));
  };
  std::vector<NumberEdit> edits;
  for (std::size_t index = 0; index < numbers_.size(); ++index) {
    const Number& number = numbers_[index];
    if (values[index] == number.value) continue;
    if (number.literals.empty()) {
      edits.push_back({number.name, number.argument == kNone ? location(source_.data()) : "",
                       number.argument, number.value, values[index]});
    }
    for (const std::string_view literal : number.literals)
      edits.push_back({number.name, location(literal.data()), kNone, number.value, values[index]});
  }
  for (const Total& total : totals_) {
    if (value_of(total, values) != total.value)
      edits.push_back(
          {"", location(total.literal.data()), kNone, total.value, value_of(total, values)});
  }
  return edits;
}

}  // namespace stressmin
