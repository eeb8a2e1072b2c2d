#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <regex>
#include <string>
#include <vector>

#include "cli/session/options.hpp"

namespace stressmin {

/// A TestRule of the settings, or --exclude, made ready for use.
struct CaseRule {
  std::regex pattern;
  std::string origin;
  std::optional<bool> is_excluded;
  std::optional<bool> may_lack_result;
  std::optional<std::chrono::nanoseconds> time;  // of its own, beside the suite's
  std::function<void(SessionOptions&)> change_options = [](SessionOptions& /*options*/) {};
};

/// Returns what the last of the rules that has this key says.
template <class Value>
std::optional<Value> last_value(const std::vector<const CaseRule*>& rules,
                                std::optional<Value> CaseRule::*key) {
  std::optional<Value> value;
  for (const CaseRule* rule : rules) value = rule->*key ? rule->*key : value;
  return value;
}

}  // namespace stressmin
