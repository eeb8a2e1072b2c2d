#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>

#include "os/error.hpp"

namespace stressmin {

/// Adds options to one command. For a test program, each can also be set by a STRESSMIN_ variable.
class OptionBuilder {
 public:
  OptionBuilder(CLI::App& command, bool reads_environment)
      : command_(command), reads_environment_(reads_environment) {}

  void text(const std::string& flag, const std::string& kind, const std::string& help,
            const std::function<void(const std::string&)>& store) {
    finish(command_.add_option_function<std::string>(flag, store, help)->type_name(kind));
  }

  template <class Number, class Target>
  void number(const std::string& flag, Target& target, Number least, Number most,
              const std::string& help) {
    text(flag, "N", help, [=, &target](const std::string& word) {
      Number value = 0;
      const char* end = word.data() + word.size();
      const auto [rest, error] = std::from_chars(word.data(), end, value);
      bool is_whole = error == std::errc() && rest == end;
      // A number such as 1e6 or 2.5e3 will do too, as far as a double holds it exactly.
      if (double real = -1; !is_whole && std::from_chars(word.data(), end, real).ptr == end &&
                            word.find_first_of("eE") != std::string::npos) {
        constexpr double kMostExact = 9e15;
        is_whole = real >= 0 && real <= std::min(kMostExact, static_cast<double>(most)) &&
                   real == std::floor(real);
        if (is_whole) value = static_cast<Number>(real);
      }
      if (!is_whole || value < least || value > most) {
        throw Error(flag + " needs a whole number from " + std::to_string(least) + " to " +
                    std::to_string(most) + ", not '" + word + "'");
      }
      target = value;
    });
  }

  /// A comma-separated list of names, or with `several` false just one.
  void choice(const std::string& flag, const std::vector<std::string>& names, bool several,
              const std::string& help, const std::function<void(std::size_t)>& store) {
    text(flag, fmt::to_string(fmt::join(names, several ? "," : "|")), help,
         [=](const std::string& word) {
           for (const std::string& name :
                several ? CLI::detail::split(word, ',') : std::vector{word}) {
             const auto found = std::ranges::find(names, name);
             if (found == names.end()) {
               throw Error(fmt::format("{} does not know '{}'; choose from {}", flag, name,
                                       fmt::join(names, ", ")));
             }
             store(static_cast<std::size_t>(found - names.begin()));
           }
         });
  }

  /// Adds a flag that may be given several times.
  void texts(const std::string& flag, const std::string& kind, const std::string& help,
             const std::function<void(const std::string&)>& store) {
    CLI::Option* option = command_.add_option(flag, help)->type_name(kind)->each(store);
    finish(option);
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void flag(const std::string& name, bool& target, const std::string& help) {
    finish(command_.add_flag(name, target, help));
  }

 private:
  void finish(CLI::Option* option) const {
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    if (!reads_environment_) return;
    std::string variable = "STRESSMIN_" + option->get_lnames().front();
    std::ranges::transform(variable, variable.begin(), [](unsigned char c) {
      return c == '-' ? '_' : static_cast<char>(std::toupper(c));
    });
    option->envname(variable);
  }

  CLI::App& command_;
  bool reads_environment_;
};

}  // namespace stressmin
