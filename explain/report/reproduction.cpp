#include "explain/report/reproduction.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "explain/report/terminal_text.hpp"
#include "explain/report/wording.hpp"

namespace stressmin {

void write_reproduction(std::ostream& out, const NativeReproduction& result,
                        const TextStyle& style) {
  write_prose(out, result.title + ": " + result.failure, style, Tone::alarm);
  const std::string built = result.needs_address_sanitizer
                                ? "Built with -fsanitize=address and without stressmin"
                                : "Built without stressmin";
  if (result.delays.empty()) {
    write_prose(
        out,
        fmt::format("{}, it fails in {} of {} on real threads as it is, so the patch is empty.",
                    built, result.failures, counted(result.runs, "run")),
        style);
    return;
  }
  write_prose(out,
              fmt::format("{}, it fails in {} of {} on real threads with {}, and in {} without.",
                          built, result.failures, counted(result.runs, "run"),
                          result.delays.size() == 1 ? "this delay" : "these delays",
                          result.failures_without),
              style);
  out << '\n';
  for (const NativeReproduction::Delay& delay : result.delays)
    out << printable(fmt::format("  {:>7} at {}, in {}", describe(delay.length), delay.location,
                                 delay.function))
        << '\n';
  out << "\n  apply: patch -p1 < " << printable(shell_word(result.patch)) << '\n';
}

std::string to_json(const NativeReproduction& result) {
  nlohmann::ordered_json object = {{"outcome", "fail"},
                                   {"patch", result.patch},
                                   {"native",
                                    {{"runs", result.runs},
                                     {"failures", result.failures},
                                     {"failures_without", result.failures_without},
                                     {"address_sanitizer", result.needs_address_sanitizer}}},
                                   {"delays", nlohmann::json::array()}};
  for (const NativeReproduction::Delay& delay : result.delays) {
    object["delays"].push_back({{"location", delay.location},
                                {"function", delay.function},
                                {"seconds", std::chrono::duration<double>(delay.length).count()}});
  }
  return object.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace stressmin
