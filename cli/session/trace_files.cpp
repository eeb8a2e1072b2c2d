#include "cli/session/trace_files.hpp"

#include <fmt/format.h>

#include <cctype>
#include <filesystem>

#include "cli/session/smaller_test.hpp"
#include "explain/report/warnings.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "trace/format/file.hpp"
#include "trace/names.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

/// Returns the trace at `path`, if it shows the same failure of the same test in fewer threads,
/// calls or preemptions than `trace` does.
std::optional<Trace> better_trace_at(const std::string& path, const Session& session,
                                     const Trace& trace) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  const auto rank_of = [](const Trace& each) {
    const RunSize size = size_of(each.run);
    return std::tuple(each.scenario.stall, size.threads, size.calls, size.weak_choices,
                      size.preemptions);
  };
  try {
    Trace saved = load_trace(path);
    if (saved.reduction && !saved.reduction->smaller_test && session.runs_same_test_as(saved) &&
        rank_of(saved) < rank_of(trace) && fails_alike_after_rebuild(saved.run, trace.run))
      return saved;
  } catch (const Error&) {  // a file that is no trace is simply replaced
  }
  return std::nullopt;
}

}  // namespace

std::string with_infix(std::string_view path, std::string_view infix) {
  if (path.ends_with(".bin")) path.remove_suffix(4);
  return std::string(path).append(".").append(infix).append(".bin");
}

std::string without_infix(const std::string& path, std::string_view infix) {
  const std::string ending = fmt::format(".{}.bin", infix);
  return path.ends_with(ending) ? path.substr(0, path.size() - ending.size()) + ".bin" : path;
}

void check_output(const std::string& output, const std::string& input) {
  std::error_code ignored;
  if (std::filesystem::equivalent(output, input, ignored)) {
    throw Error("the output would replace " + input + "; give -o another file");
  }
  check_writable(output);
}

std::optional<Trace> reproduce_saved_failure(Session& session, const std::string& path) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  try {
    Trace saved = load_trace(path);
    if (!session.runs_same_test_as(saved) ||
        saved.scenario.stall > session.options().limits.stall ||
        (saved.limits.races_fail_test && !saved.limits.weak_races_fail_test &&
         !session.options().limits.races_fail_test))
      return std::nullopt;
    Session::Reproduction now = session.reproduce(std::move(saved));
    // Another failure is for the search to find, and to save in its usual way.
    if (now.retest.value_or(Retest::still_fails) != Retest::still_fails ||
        session.is_suppressed(now.trace->run))
      return std::nullopt;
    session.listener().on_saved_failure(path);
    return std::move(now.trace);
  } catch (const Error& error) {
    session.listener().on_warning(warning::saved_failure_not_tried(error.what()));
    return std::nullopt;
  }
}

std::string file_stem_for(std::string_view title, const Program& program) {
  constexpr std::size_t kLongestTitle = 80;
  std::string stem;
  for (const unsigned char letter : title.substr(0, kLongestTitle)) {
    const bool is_safe =
        std::isalnum(letter) != 0 || (!stem.empty() && (letter == '.' || letter == '-'));
    if (is_safe || !stem.ends_with('_')) stem += is_safe ? static_cast<char>(letter) : '_';
  }
  std::uint64_t hash = mix(hash_text(title), hash_text(file_name(program.path)));
  for (const std::string& word : program.arguments) hash = mix(hash, hash_text(word));
  for (const VariableChange& change : program.environment) {
    const bool has_value = change.kind != VariableChange::Kind::unset;
    hash = mix(hash, hash_text(has_value ? change.name + '=' + change.value : change.name));
  }
  return fmt::format("{}-{:08x}", stem, static_cast<std::uint32_t>(hash));
}

void shrink(Session& session, TestResult& test_result, const std::string& path,
            const Session::ReductionBudget& budget) {
  Reduced reduced = session.minimize(*test_result.trace, budget);
  test_result.effort = session.effort();
  test_result.path = path;
  if (session.options().shrinks_numbers) {
    const std::string patch =
        path.substr(0, path.size() - (path.ends_with(".bin") ? 4 : 0)) + ".patch";
    test_result.effort = shrink_numbers(session, reduced, patch, budget.deadline);
  }
  test_result.candidates = reduced.candidates;
  // Whoever asks for a weaker algorithm or another test wants its result, even if a better one is
  // there.
  const bool keeps_better_trace =
      session.options().algorithm == Algorithm::full && !session.options().shrinks_numbers;
  if (std::optional<Trace> saved =
          keeps_better_trace ? better_trace_at(path, session, reduced.trace) : std::nullopt) {
    const bool is_current = !session.is_rebuilt_since(*saved);
    if (is_current && fails_alike(saved->run, reduced.trace.run)) {
      session.listener().on_warning(warning::smaller_trace_is_shown(path));
      test_result.trace = std::move(saved);
      return;
    }
    // The old file may be all that still leads a rebuilt program to so small a failure.
    if (!is_current && reduced.was_stopped) {
      test_result.path = with_infix(path, "partial");
      session.listener().on_warning(warning::older_trace_is_kept(path));
    }
  }
  save_trace(reduced.trace, test_result.path);
  test_result.trace = std::move(reduced.trace);
}

}  // namespace stressmin
