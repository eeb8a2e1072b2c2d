#include "cli/session/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <climits>
#include <utility>

#include "os/error.hpp"

namespace stressmin {
namespace {

constexpr int kSettingsFormatVersion = 1;

using Names = std::span<const std::string_view>;

std::string normal_form(std::string_view name) {
  std::string form;
  for (const char c : name) {
    if (std::string_view("-_/ ").find(c) == std::string_view::npos)
      form += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return form;
}

/// Takes one assignment apart, from the left.
class Reader {
 public:
  explicit Reader(const Assignment& assignment) : assignment_(assignment), rest_(assignment.key) {}

  /// Returns which of these the next part of the key is.
  std::size_t part(std::initializer_list<std::string_view> names, Names more = {}) {
    std::vector<std::string_view> all = names;
    all.insert(all.end(), more.begin(), more.end());
    const std::string_view part = rest_.substr(0, rest_.find('.'));
    const std::size_t index = find_name(all, part);
    if (index == all.size()) {
      fail(part.empty() ? fmt::format("{} is a table, with the keys {}", assignment_.key,
                                      fmt::join(all, ", "))
                        : fmt::format("there is no key '{}' here; choose from {}", part,
                                      fmt::join(all, ", ")));
    }
    rest_.remove_prefix(std::min(part.size() + 1, rest_.size()));
    return index;
  }

  /// Returns whether nothing is left but a table with no keys.
  [[nodiscard]] bool is_empty_table() const { return rest_.empty() && assignment_.values.empty(); }

  std::string take_name() {
    if (rest_.empty()) fail(assignment_.key + " is a table of names and whole numbers");
    return std::string(std::exchange(rest_, {}));
  }

  template <class Number>
  [[nodiscard]] Number number(Number least, Number most) const {
    const std::string& text = only_value();
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() ||
        !(value >= least && value <= most)) {
      fail(fmt::format("{} needs a {}number from {} to {}, not '{}'", assignment_.key,
                       std::is_integral_v<Number> ? "whole " : "", least, most, text));
    }
    return value;
  }

  [[nodiscard]] bool truth() const {
    const std::string text = normal_form(only_value());
    if (text != "true" && text != "false")
      fail(fmt::format("{} needs true or false, not '{}'", assignment_.key, only_value()));
    return text == "true";
  }

  template <class Member>
  [[nodiscard]] SetOf<Member> set(Names names) const {
    check_end();
    SetOf<Member> set;
    for (const std::string& value : assignment_.values) {
      const std::size_t index = find_name(names, value);
      if (index == names.size())
        fail(fmt::format("{} does not know '{}'; choose from {}", assignment_.key, value,
                         fmt::join(names, ", ")));
      set.add(static_cast<Member>(index));
    }
    return set;
  }

  [[nodiscard]] const std::vector<std::string>& values() const {
    check_end();
    return assignment_.values;
  }

  [[noreturn]] void fail(const std::string& message) const {
    throw Error(assignment_.origin + ": " + message);
  }

  [[nodiscard]] const std::string& only_value() const {
    check_end();
    if (assignment_.values.size() > 1) fail(assignment_.key + " needs one value, not a list");
    return assignment_.values.front();
  }

 private:
  void check_end() const {
    if (!rest_.empty()) fail(fmt::format("there is no key '{}'", assignment_.key));
    if (assignment_.values.empty()) fail(assignment_.key + " needs a value");
  }

  const Assignment& assignment_;
  std::string_view rest_;
};

void assign_to_rule(NoiseRule& rule, std::size_t key, const Reader& reader) {
  switch (key) {
    case 0: rule.seedings = reader.set<Seeding>(kSeedingNames); break;
    case 1: rule.frequency = reader.number(0U, kHighestFrequency); break;
    case 2: rule.strength = reader.number(0U, kHighestStrength); break;
    default: rule.has_random_strength = reader.truth();
  }
}

void assign_to_noise(Settings& settings, Reader& reader) {
  Noise& noise = settings.setting.noise;
  settings.has_noise = true;
  if (reader.is_empty_table()) return;
  const std::size_t key = reader.part(
      {"seeding", "frequency", "strength", "random_strength", "placement", "early_timeouts"},
      kTargetNames);
  if (key < 4) return assign_to_rule(noise.general, key, reader);
  if (key == 4) {
    noise.placements = reader.set<Placement>(kPlacementNames);
  } else if (key == 5) {
    settings.early_timeouts = reader.truth();
  } else if (!reader.is_empty_table()) {
    assign_to_rule(noise.rules.at(key - 6),
                   reader.part({"seeding", "frequency", "strength", "random_strength"}), reader);
  }
}

void assign_to_tuning(TuningOptions& options, Reader& reader) {
  constexpr std::uint32_t kMost = 10'000;
  Breeding& breeding = options.breeding;
  switch (reader.part({"population", "elites", "tournament", "crossover", "mutation", "repeats",
                       "generations", "weights"})) {
    case 0: breeding.population = reader.number(2U, kMost); return;
    case 1: breeding.elites = reader.number(0U, kMost); return;
    case 2: breeding.tournament = reader.number(1U, kMost); return;
    case 3: breeding.crossover = reader.number(0.0, 1.0); return;
    case 4: breeding.mutation = reader.number(0.0, 1.0); return;
    case 5: options.repeats = reader.number(1U, kMost); return;
    case 6: options.generations = reader.number(1U, kMost); return;
    default: break;
  }
  if (reader.is_empty_table()) return;
  constexpr std::array kWeights = {&Weights::coverage, &Weights::warning, &Weights::error,
                                   &Weights::time};
  const auto weight = kWeights.at(reader.part({"coverage", "warning", "error", "time"}));
  options.weights.*weight = reader.number(0.0, weight == &Weights::time ? 4.0 : 1e9);
}

/// A value is a name, with a colon and a digit after it unless the usual argument is meant.
void assign_to_functions(std::vector<DeclaredFunction>& functions, Reader& reader) {
  const auto role = static_cast<DeclaredFunction::Role>(reader.part({}, kRoleNames));
  for (const std::string& value : reader.values()) {
    DeclaredFunction function{value, role, role == DeclaredFunction::Role::show ? 0U : 1U};
    if (const std::size_t colon = value.find_last_not_of("-0123456789");
        colon != std::string::npos && value[colon] == ':') {
      function.argument = static_cast<std::uint32_t>(value.back() - '0');
      if (value.size() != colon + 2 || function.argument > DeclaredFunction::kMostArguments) {
        reader.fail(fmt::format("the number in '{}' must be from 0 to {}", value,
                                DeclaredFunction::kMostArguments));
      }
      function.name.resize(colon);
    }
    if (function.name.empty()) reader.fail("a function needs a name");
    if (std::ranges::count(functions, function) == 0) functions.push_back(std::move(function));
  }
}

void assign_to_test(std::vector<TestRule>& rules, Reader& reader) {
  const std::size_t key = reader.part({"name", "exclude", "allow_no_result", "time", "options"});
  if (rules.empty()) reader.fail("the settings of some tests come after a line [[tests]]");
  TestRule& rule = rules.back();
  switch (key) {
    case 0: rule.pattern = reader.only_value(); break;
    case 1: rule.is_excluded = reader.truth(); break;
    case 2: rule.may_lack_result = reader.truth(); break;
    case 3: rule.time = reader.only_value(); break;
    default: rule.options = reader.values();
  }
}

std::string format_functions(std::span<const DeclaredFunction> functions) {
  std::string text = functions.empty() ? "" : "\n[functions]\n";
  for (std::size_t role = 0; role < kRoleNames.size(); ++role) {
    std::vector<std::string> names;
    for (const DeclaredFunction& function : functions) {
      if (static_cast<std::size_t>(function.role) == role)
        names.push_back(
            fmt::format("{:?}", fmt::format("{}:{}", function.name, function.argument)));
    }
    if (!names.empty())
      text += fmt::format("{} = [{}]\n", kRoleNames[role], fmt::join(names, ", "));
  }
  return text;
}

template <class Member>
std::string format_set(SetOf<Member> set, Names names) {
  std::vector<std::string> chosen;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (set.has(static_cast<Member>(i))) chosen.push_back(fmt::format("\"{}\"", names[i]));
  }
  return chosen.size() == 1 ? chosen.front() : fmt::format("[{}]", fmt::join(chosen, ", "));
}

std::string format_rule(const NoiseRule& rule) {
  std::string text;
  if (!rule.seedings.empty())
    text += "seeding = " + format_set(rule.seedings, kSeedingNames) + '\n';
  if (rule.frequency) text += fmt::format("frequency = {}\n", *rule.frequency);
  if (rule.strength) text += fmt::format("strength = {}\n", *rule.strength);
  if (rule.has_random_strength)
    text += fmt::format("random_strength = {}\n", *rule.has_random_strength);
  return text;
}

}  // namespace

std::size_t find_name(Names names, std::string_view name) {
  return static_cast<std::size_t>(std::ranges::find(names, normal_form(name), normal_form) -
                                  names.begin());
}

std::vector<Assignment> parse_assignments(const std::string& flag, const std::string& prefix,
                                          const std::string& text) {
  std::vector<Assignment> assignments;
  // A part with no '=' goes on with the list before it, as in seeding=sleep,yield.
  for (std::size_t at = 0, end = 0; at <= text.size(); at = end + 1) {
    end = std::min(text.find(',', at), text.size());
    const std::string part = text.substr(at, end - at);
    const std::size_t equals = part.find('=');
    if (equals == std::string::npos && assignments.empty())
      throw Error(fmt::format("{} needs KEY=VALUE, not '{}'", flag, text));
    if (equals != std::string::npos)
      assignments.push_back({prefix + part.substr(0, equals), {}, flag});
    assignments.back().values.push_back(part.substr(equals + 1));
  }
  return assignments;
}

void assign(Settings& settings, const Assignment& assignment) {
  Reader reader(assignment);
  const std::size_t table =
      reader.part({"noise", "parameters", "tune", "format", "functions", "tests"});
  if (table == 5 && reader.is_empty_table())
    return settings.tests.push_back({.origin = assignment.origin});
  if (table == 5) return assign_to_test(settings.tests, reader);
  if (table == 0) return assign_to_noise(settings, reader);
  if (table == 3 && reader.number(1, INT_MAX) > kSettingsFormatVersion)
    reader.fail("this file comes from a newer stressmin; upgrade stressmin");
  if (table == 3 || reader.is_empty_table()) return;
  if (table == 4) return assign_to_functions(settings.watch.functions, reader);
  if (table == 2) return assign_to_tuning(settings.tuning, reader);
  const std::string name = reader.take_name();
  std::erase_if(settings.setting.parameters,
                [&](const Parameter& known) { return known.name == name; });
  settings.setting.parameters.push_back({name, reader.number(INT_MIN, INT_MAX)});
}

std::string format_settings(const Setting& setting, bool early_timeouts,
                            std::span<const DeclaredFunction> functions) {
  std::string text = fmt::format("format = {}\n\n[noise]\n", kSettingsFormatVersion);
  if (!setting.noise.placements.empty())
    text += "placement = " + format_set(setting.noise.placements, kPlacementNames) + '\n';
  text += format_rule(setting.noise.general) + (early_timeouts ? "early_timeouts = true\n" : "");
  for (std::size_t target = 0; target < kTargetNames.size(); ++target) {
    const std::string rule = format_rule(setting.noise.rules[target]);
    if (!rule.empty()) text += fmt::format("\n[noise.{}]\n{}", kTargetNames[target], rule);
  }
  if (!setting.parameters.empty()) text += "\n[parameters]\n";
  for (const Parameter& parameter : setting.parameters)
    text += fmt::format("{} = {}\n", parameter.name, parameter.value);
  return text + format_functions(functions);
}

}  // namespace stressmin
