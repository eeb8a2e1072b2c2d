#include "cli/trace_files.hpp"

#include <filesystem>

#include "trace/error.hpp"
#include "trace/file.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

/// The trace at `path`, if it shows the same failure of the same test in fewer threads, calls or
/// preemptions than `trace` does.
std::optional<Trace> better_trace_at(const std::string& path, const Session& session,
                                     const Trace& trace) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  const auto rank_of = [](const Trace& each) {
    const RunSize size = size_of(each.run);
    return std::tuple(size.threads, size.calls, size.preemptions);
  };
  try {
    Trace saved = load_trace(path);
    if (saved.reduction && session.runs_same_test_as(saved) && rank_of(saved) < rank_of(trace) &&
        fails_alike_after_rebuild(saved.run, trace.run))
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

void check_output(const std::string& output, const std::string& input) {
  std::error_code ignored;
  if (std::filesystem::equivalent(output, input, ignored)) {
    throw Error("the output would replace " + input + "; give -o another file");
  }
  check_writable(output);
}

void shrink(Session& session, Verdict& verdict, const std::string& path) {
  Minimized minimized = session.minimize(*verdict.trace);
  verdict.effort = session.effort();
  verdict.path = path;
  verdict.candidates = minimized.candidates;
  if (std::optional<Trace> saved = session.keeps_better_traces()
                                       ? better_trace_at(path, session, minimized.trace)
                                       : std::nullopt) {
    const bool is_current = !session.is_rebuilt_since(*saved);
    if (is_current && fails_alike(saved->run, minimized.trace.run)) {
      session.warn(path + " holds a smaller trace of this failure, which is kept and shown");
      verdict.trace = std::move(saved);
      return;
    }
    // The old file may be all that still leads a rebuilt program to so small a failure.
    if (!is_current && minimized.was_stopped) {
      verdict.path = with_infix(path, "partial");
      session.warn(path + " holds a smaller trace of an earlier build, and is kept");
    }
  }
  save_trace(minimized.trace, verdict.path);
  verdict.trace = std::move(minimized.trace);
}

}  // namespace stressmin
