#include "cli/option_values.hpp"

#include <sched.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>

#include "os/error.hpp"

namespace stressmin {

std::uint32_t usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0
             ? static_cast<std::uint32_t>(CPU_COUNT(&cores))
             : 1;
}

std::chrono::nanoseconds parse_duration(const std::string& flag, const std::string& text,
                                        MayBeZero may_be_zero) {
  const std::map<std::string_view, double> seconds_per_unit = {
      {"us", 1e-6}, {"ms", 1e-3}, {"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  constexpr double kLongest = 1e9;
  const std::string wrong =
      flag + " needs a time such as 500ms, 30s, 1m30s or 2h, not '" + text + "'";
  const char* end = text.data() + text.size();
  double seconds = 0;
  for (const char* next = text.data(); next != end;) {
    double number = 0;
    const auto [rest, error] = std::from_chars(next, end, number);
    const bool is_first = next == text.data();
    next = std::find_if(rest, end, [](unsigned char c) { return std::isdigit(c) != 0; });
    const auto unit = seconds_per_unit.find({rest, next});
    if (error != std::errc() || unit == seconds_per_unit.end() || number < 0 ||
        (unit->first.empty() && !is_first))
      throw Error(wrong);
    seconds += number * unit->second;
  }
  const bool is_enough = seconds > 0 || (may_be_zero == MayBeZero::yes && !text.empty());
  if (!(is_enough && seconds < kLongest)) throw Error(wrong);
  return std::chrono::ceil<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
}

Shard parse_shard(const std::string& text) {
  Shard shard{0, 0};
  const char* end = text.data() + text.size();
  const char* slash = std::from_chars(text.data(), end, shard.index).ptr;
  if (*slash != '/' || std::from_chars(slash + 1, end, shard.count).ptr != end ||
      shard.index == 0 || shard.index > shard.count) {
    throw Error("--shard needs I/N with I from 1 to N, such as 2/8, not '" + text + "'");
  }
  --shard.index;
  return shard;
}

}  // namespace stressmin
