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
  bool is_excluded = false;
  bool may_lack_result = false;
  std::optional<std::chrono::nanoseconds> time;  // of its own, beside the suite's
  std::function<void(SessionOptions&)> change_options = [](SessionOptions& /*options*/) {};
};

}  // namespace stressmin
