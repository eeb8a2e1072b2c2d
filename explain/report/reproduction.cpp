#include "explain/report/reproduction.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "explain/report/terminal_text.hpp"
#include "explain/report/wording.hpp"
#include "trace/frames.hpp"

namespace stressmin {
namespace {

std::string describe(const NativeReproduction::Delay& delay) {
  const std::string_view function = without_lambda(delay.function);
  const std::string when =
      !delay.arrivals           ? ""
      : *delay.arrivals > 1     ? fmt::format(", the first {} times", *delay.arrivals)
      : delay.first_arrival > 0 ? fmt::format(", at arrival {}", delay.first_arrival + 1)
                                : ", the first time";
  return fmt::format("{:>7} at {}, in {}{}{}", stressmin::describe(delay.length), delay.location,
                     function.size() < delay.function.size() ? "a lambda of " : "", function, when);
}

}  // namespace

void write_reproduction(std::ostream& out, const NativeReproduction& result,
                        const TextStyle& style) {
  write_prose(out, result.title + ": " + result.failure, style, Tone::alarm);
  const std::string built =
      !result.needs_address_sanitizer
          ? "Built without stressmin"
          : "Built with -fsanitize=address and without stressmin" +
                (result.sanitizer_options.empty()
                     ? ""
                     : ", and run with ASAN_OPTIONS=" + result.sanitizer_options);
  if (result.delays.empty()) {
    write_prose(
        out,
        fmt::format("{}, it fails in {} of {} on real threads as it is, so the patch is empty.",
                    built, result.failures, counted(result.runs, "run")),
        style);
    return;
  }
  write_prose(out,
              fmt::format("{}, it fails in {} of {} on real threads with {}, and in {} without.{}",
                          built, result.failures, counted(result.runs, "run"),
                          result.delays.size() == 1 ? "this delay" : "these delays",
                          result.failures_without,
                          result.other_failures_without == 0
                              ? ""
                              : fmt::format(" Without, it also fails in another way in {}.",
                                            result.other_failures_without)),
              style);
  out << '\n';
  for (const NativeReproduction::Delay& delay : result.delays)
    out << "  " << printable(describe(delay)) << '\n';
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
                                {"function", without_lambda(delay.function)},
                                {"seconds", std::chrono::duration<double>(delay.length).count()}});
  }
  return object.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace stressmin
