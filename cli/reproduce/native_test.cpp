#include "cli/reproduce/native_test.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <csignal>

#include "explain/report/failure_text.hpp"
#include "explain/report/wording.hpp"
#include "os/error.hpp"
#include "os/interrupt.hpp"
#include "trace/names.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

using namespace std::chrono_literals;

/// A run hangs if it takes this much more than a few times its usual time and its delays.
constexpr auto kMarginOfAHang = 400ms;
constexpr int kSlowestRun = 3;
constexpr auto kLongestNativeRun = 64s;

/// `assert` and the test frameworks print "FILE:LINE" or "FILE(LINE".
bool names_line(const std::string& output, const std::string& file, std::uint32_t line) {
  for (const char sign : {':', '('}) {
    const std::string place = fmt::format("{}{}{}", file, sign, line);
    for (std::size_t at = 0; (at = output.find(place, at)) != std::string::npos; ++at) {
      if (std::isdigit(static_cast<unsigned char>(output[at + place.size()])) == 0) return true;
    }
  }
  return false;
}

/// Where the program itself gives up, only its last words tell one reason from another. What it has
/// left in a buffer is lost on real threads, and a failed `assert` is no plain abort.
bool ends_alike(std::string_view recorded, const std::string& output) {
  if (output.find("Assertion `") != std::string::npos) return false;
  while (recorded.ends_with('\n')) recorded.remove_suffix(1);
  const std::string last_words =
      without_numbers(std::string(recorded.substr(recorded.rfind('\n') + 1)));
  return output.empty() || without_numbers(output).find(last_words) != std::string::npos;
}

}  // namespace

void NativeTest::time_a_run() {
  for (usual_time_ = 100ms; kSlowestRun * usual_time_ < kLongestNativeRun; usual_time_ *= 2) {
    const auto start = std::chrono::steady_clock::now();
    if (run({}).is_out_of_time) continue;
    usual_time_ =
        std::chrono::ceil<std::chrono::microseconds>(std::chrono::steady_clock::now() - start);
    return;
  }
  throw Error("on real threads the test does not end within half a minute, even without a delay");
}

CommandResult NativeTest::run(const Change& change, int patience) const {
  if (was_interrupted()) throw Error("interrupted before a patch was found");
  NativeCommand command{
      trace_.program.arguments, trace_.program.directory, trace_.program.environment, access_,
      std::chrono::ceil<std::chrono::milliseconds>(
          patience * (kMarginOfAHang + kSlowestRun * (usual_time_ + change.delay)))};
  command.words.insert(command.words.begin(), build_.program());
  if (!std::filesystem::is_directory(command.directory))
    command.directory = std::filesystem::current_path();
  command.environment.push_back(build_.library_path());
  command.environment.push_back({VariableChange::Kind::set, "ASAN_OPTIONS",
                                 "detect_leaks=0:symbolize=0:" + sanitizer_options()});
  command.environment.insert(command.environment.end(), change.environment.begin(),
                             change.environment.end());
  return run_command(command);
}

std::optional<std::pair<std::string, std::uint32_t>> NativeTest::place_of_check() const {
  const Failure& failure = *trace_.run.failure;
  const std::size_t colon = failure.location.rfind(':');
  std::uint32_t line = 0;
  if (failure.kind != FailureKind::assertion || colon == std::string::npos) return std::nullopt;
  std::from_chars(&failure.location[colon + 1], failure.location.data() + failure.location.size(),
                  line);
  return std::pair(std::string(file_name(failure.location.substr(0, colon))), line);
}

std::string NativeTest::sanitizer_options() const {
  return is_diagnosed_as(*trace_.run.failure, Fault::use_after_return)
             ? "detect_stack_use_after_return=1"
             : "";
}

bool NativeTest::fails_alike(const CommandResult& result, const Change& change) const {
  const Failure& failure = *trace_.run.failure;
  if (is_hang() || result.is_out_of_time) return is_hang() && result.is_out_of_time;
  const auto has_died_of = [&](int signal) { return result.status == 128 + signal; };
  switch (failure.kind) {
    case FailureKind::assertion: {
      const auto place = place_of_check();
      return result.status != 0 && place &&
             names_line(result.output, place->first, change.failing_line);
    }
    case FailureKind::exception:
      return result.output.find(failure.variety) != std::string::npos && result.status != 0;
    case FailureKind::crash:
      return failure.variety == "SIGABRT"
                 ? has_died_of(SIGABRT) && ends_alike(trace_.run.output, result.output)
                 : result.status > 128 && !has_died_of(SIGABRT);
    case FailureKind::exit:
      return failure.variety == fmt::format("status {}", result.status) &&
             ends_alike(trace_.run.output, result.output);
    case FailureKind::memory:
      return result.output.find("ERROR: AddressSanitizer") != std::string::npos;
    default: return result.status != 0;
  }
}

}  // namespace stressmin
