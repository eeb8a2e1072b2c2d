#include "trace/sameness.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <sstream>

#include "trace/names.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {
namespace {

using Lines = std::vector<std::string>;

Lines printed_lines(const Run& run) {
  Lines lines;
  std::istringstream output(run.output);
  for (std::string line; std::getline(output, line);) {
    if (std::string masked = without_numbers(line); !masked.empty())
      lines.push_back(std::move(masked));
  }
  return lines;
}

/// A smaller test may print less, but it prints nothing new, and it has the original's last words.
bool prints_alike(const Run& original, const Run& candidate) {
  const Lines before = printed_lines(original);
  const Lines after = printed_lines(candidate);
  if (before.empty() || after.empty()) return before.empty() == after.empty();
  const std::set<std::string> known(before.begin(), before.end());
  const auto is_known = [&](const std::string& line) { return known.contains(line); };
  const bool is_truncated = original.output.starts_with(kLostOutput);
  return std::ranges::count(after, before.back()) > 0 &&
         (is_truncated || std::ranges::all_of(after, is_known));
}

/// Returns what `name` makes of each of the user's frames at the failure, innermost first. A
/// recursion counts once, whatever its depth.
Lines frames_of(const Run& run, auto name) {
  Lines frames;
  if (run.failure->call_stack == kNone) return frames;
  for (const SourceLine& source : run.call_stacks[run.failure->call_stack].source) {
    std::string text = name(source);
    if (std::ranges::count(frames, text) == 0) frames.push_back(std::move(text));
  }
  return frames;
}

/// A call that was moved to the main thread has further frames below it.
bool begin_alike(const Lines& a, const Lines& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  return in_a == a.end() || in_b == b.end();
}

/// Returns whether the program itself has decided to fail, perhaps in a helper that many checks
/// share.
bool is_check(const Failure& failure) {
  return !failure.violation &&
         (failure.kind == FailureKind::assertion || failure.kind == FailureKind::exit ||
          failure.kind == FailureKind::exception || failure.variety == "SIGABRT");
}

}  // namespace

std::string without_numbers(const std::string& line) {
  std::string masked;
  std::istringstream words(line);
  for (std::string word; words >> word; masked += ' ') {
    const bool has_digit =
        std::ranges::any_of(word, [](unsigned char c) { return std::isdigit(c) != 0; });
    // The number in "test.c:12" says which check has failed.
    const std::size_t colon = word.find(':');
    const bool is_location = colon != std::string::npos && word.find('.') < colon;
    masked += has_digit && !is_location ? "#" : word;
  }
  return masked;
}

bool fails_alike(const Run& original, const Run& candidate) {
  if (!same_failure(*original.failure, *candidate.failure)) return false;
  if (!is_check(*original.failure)) return true;
  const auto lines_of = [](const Run& run) {
    return frames_of(run, [&](const SourceLine& source) { return location_of(run, source); });
  };
  return begin_alike(lines_of(original), lines_of(candidate)) &&
         (original.failure->kind != FailureKind::exit || prints_alike(original, candidate));
}

std::set<std::string> stuck_places(const Run& run) {
  std::set<std::string> places;
  const std::vector<const Waiter*> chief = chief_waiters(*run.failure);
  if (chief.empty()) return places;
  const Wrappers wrappers(run);
  // A function that waits often serves many purposes, which only its caller tells apart.
  const std::size_t depth = wait_cycle(*run.failure).empty() ? 2 : 1;
  for (const Waiter* waiter : chief) {
    const Frames frames =
        waiter->call_stack == kNone
            ? Frames()
            : wrappers.callers_of(run.call_stacks[waiter->call_stack], waiter->operation);
    if (waiter->spinning && run.failure->is_endless_run()) continue;
    std::string place;
    for (const SourceLine& frame :
         frames.first(std::min(frames.size(), waiter->spinning ? 1 : depth)))
      place += location_of(run, frame) + ' ';
    places.insert(std::move(place));
  }
  return places;
}

bool fails_alike_after_rebuild(const Run& original, const Run& candidate) {
  const Failure& before = *original.failure;
  const Failure& after = *candidate.failure;
  if (before.kind != after.kind) return false;
  if (before.kind == FailureKind::race || !before.waiters.empty()) return true;
  // The text of a check comes before the values that it has compared.
  const auto check_of = [](const Failure& failure) {
    return without_numbers(failure.message.substr(0, failure.message.find(" (")));
  };
  if (before.variety != after.variety ||
      (before.kind == FailureKind::assertion && check_of(before) != check_of(after)))
    return false;
  const auto functions_of = [](const Run& run) {
    return frames_of(
        run, [](const SourceLine& source) { return std::string(unqualified(source.function)); });
  };
  return begin_alike(functions_of(original), functions_of(candidate));
}

}  // namespace stressmin
