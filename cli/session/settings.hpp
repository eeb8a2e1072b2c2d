#pragma once

#include <optional>
#include <string>
#include <vector>

#include "search/planners/planner.hpp"
#include "trace/watch.hpp"

// Settings files, and the flags that say the same. docs/noise.md, docs/binaries.md and
// docs/known.md list the keys.

namespace stressmin {

/// What a suite is to do with the tests whose name has a match.
struct TestRule {
  std::optional<std::string> pattern;
  std::optional<bool> is_excluded;
  std::optional<bool> may_lack_result;
  std::optional<std::string> time;
  std::vector<std::string> options;
  std::string origin;
};

struct Settings {
  Setting setting;
  bool has_noise = false;
  bool early_timeouts = false;
  TuningOptions tuning;
  Watch watch;
  std::vector<TestRule> tests;
};

/// One key, such as "noise.write.strength", with its value or its list of values.
struct Assignment {
  std::string key;
  std::vector<std::string> values;
  std::string origin;  // "noise.toml:3", or the flag
};

/// These three throw an Error that names the origin.
std::vector<Assignment> parse_settings(std::string_view text, const std::string& name);
std::vector<Assignment> parse_assignments(const std::string& flag, const std::string& prefix,
                                          const std::string& text);
void assign(Settings& settings, const Assignment& assignment);

/// Returns the position of a name in a list, whatever its case and punctuation, or else the list's
/// size.
std::size_t find_name(std::span<const std::string_view> names, std::string_view name);

std::string format_settings(const Setting& setting, bool early_timeouts,
                            std::span<const DeclaredFunction> functions = {});

}  // namespace stressmin
