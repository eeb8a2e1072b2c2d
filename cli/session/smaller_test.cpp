#include "cli/session/smaller_test.hpp"

#include <algorithm>

#include "ddmin/numbers/lowering.hpp"
#include "ddmin/numbers/scratch_build.hpp"
#include "explain/report/notes.hpp"
#include "explain/report/smaller_test.hpp"
#include "harness/driver/program.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kMostBuilds = 15;
constexpr std::uint32_t kMostAttempts = 40;  // To change only an argument takes no build.

using CauseLines = std::set<std::pair<std::string, std::uint32_t>>;

/// Returns the lines of the cause, or none unless it is verified. So many lines of `file` are new.
CauseLines lines_of_cause(const Reduction& reduction, std::string_view file,
                          std::uint32_t new_lines) {
  CauseLines lines;
  if (!reduction.cause || reduction.cause->check != Cause::Check::failure_is_gone) return lines;
  for (const CriticalStep* step : steps_of(*reduction.cause)) {
    if (const SourceLine* frame = chief_frame(step->call_stack.source))
      lines.emplace(file_name(frame->file),
                    frame->line - (file_name(frame->file) == file ? new_lines : 0));
  }
  return lines;
}

TestSource source_to_change(const ProgramBuild& build, const Trace& trace,
                            const std::optional<std::string>& named) {
  std::error_code ignored;
  for (const TranslationUnit& unit : build.units) {
    if (named && fs::equivalent(unit.source, *named, ignored)) return {*named, &unit};
  }
  const TestSource source = source_of_test(build, trace.run);
  if (source.unit != nullptr) return {named.value_or(source.file), source.unit};
  throw Error("no source file that is linked into " + trace.program.path +
              " directly starts the test's threads; name the file with --source");
}

class NumberShrinker {
 public:
  NumberShrinker(const Session& session, Reduced& reduced, Deadline deadline)
      : session_(session),
        best_(reduced),
        original_(reduced.trace),
        passes_serially_(reduced.passes_serially),
        deadline_(deadline),
        build_(read_build(original_.program.path)),
        test_(source_to_change(build_, original_, session.options().source)),
        text_(read_file(test_.file)),
        built_text_(text_),
        scratch_(build_.link, *test_.unit, test_.file, original_.program.path),
        numbers_(text_, usage(), test_.unit->compile.value_or(build_.link).macros(),
                 original_.program.arguments) {}

  std::uint64_t shrink(const std::string& patch) {
    // Without a passing schedule, nothing would tell a smaller test from a wrong one.
    const bool can_judge = original_.reduction->schedule_dependent;
    const Values values = lower_numbers(numbers_.all(), [&](const Values& each) {
      return can_judge ? attempt(each) : Lowered::not_tried;
    });
    const std::string text = numbers_.source_with(values);
    SmallerTest smaller{numbers_.edits_for(values, test_.file.filename().string()),
                        test_.file.lexically_proximate(fs::current_path()),
                        patch,
                        builds_,
                        attempts_,
                        must_stop()};
    if (smaller.edits.empty() && compiler_error_ && builds_ < kMostBuilds && scratch_.build(text_))
      throw Error("the unchanged " + test_.file.string() +
                  " cannot be built again: " + first_error_in(*compiler_error_));
    write_file(patch, scratch_.patch_to(text));

    Reduction& reduction = *best_.trace.reduction;
    reduction.original = original_.reduction->original;
    for (const ReductionNote& note :
         {ReductionNote(note::NoMarkedCalls()), {note::SmallerTestsAreWrong()}}) {
      if (!smaller.edits.empty()) std::erase(reduction.notes, describe(note));
    }
    reduction.smaller_test = std::move(smaller);
    return runs_;
  }

 private:
  [[nodiscard]] SourceUsage usage() const {
    SourceUsage usage;
    add_usage(usage, original_.run, test_.file.filename().string());
    if (original_.reduction->cause)
      add_usage(usage, original_.reduction->cause->passing, test_.file.filename().string());
    return usage;
  }

  [[nodiscard]] bool must_stop() const {
    return was_interrupted() || std::chrono::steady_clock::now() >= deadline_;
  }

  Lowered attempt(const Values& values) {
    if (attempts_ == kMostAttempts || must_stop()) return Lowered::not_tried;
    const std::string text = numbers_.source_with(values);
    session_.listener().on_progress(
        describe_attempt(numbers_.edits_for(values, test_.file.filename().string()), builds_));
    const bool needs_build = text != text_ && text != built_text_;
    if (needs_build && builds_ == kMostBuilds) return Lowered::not_tried;
    ++attempts_;
    if (needs_build) {
      ++builds_;
      std::optional<std::string> error = scratch_.build(text);
      built_text_ = error ? text_ : text;
      if (error) {
        compiler_error_ = std::move(error);
        return Lowered::is_wrong;
      }
    }
    Program program =
        find_program(text == text_ ? original_.program.path : scratch_.program().string(),
                     numbers_.arguments_with(values), original_.program.watch);
    program.directory = original_.program.directory;
    SessionListener silence;
    program.access = session_.program().access;
    program.process = original_.program.process;
    program.environment = original_.program.environment;
    program.title = original_.program.title;
    Session candidate(session_.options(), silence, std::move(program));
    candidate.begin(original_.program.test);
    Lowered result = Lowered::is_wrong;
    try {
      result = judge(candidate, static_cast<std::uint32_t>(std::ranges::count(text, '\n') -
                                                           std::ranges::count(text_, '\n')));
    } catch (const Error&) {  // A test that stressmin cannot run any more is a wrong one.
    }
    runs_ += candidate.effort().runs;
    return result;
  }

  Lowered judge(Session& candidate, std::uint32_t new_lines) {
    const std::optional<Trace> found = candidate.search_near(best_.trace, deadline_);
    if (!found) return Lowered::passes;
    if (!fails_alike_after_rebuild(original_.run, found->run)) return Lowered::is_wrong;
    Reduced reduced = candidate.minimize(*found, {.deadline = deadline_});
    const Reduction& reduction = *reduced.trace.reduction;
    if (!reduction.schedule_dependent || (passes_serially_ && !reduced.passes_serially) ||
        !has_same_cause(reduction, new_lines))
      return Lowered::is_wrong;
    reduced.candidates += best_.candidates;
    best_ = std::move(reduced);
    best_.trace.program.path = best_.trace.run.modules.front().path = original_.program.path;
    return Lowered::stands;
  }

  /// One cause can be told in several ways, so half of the lines are enough.
  [[nodiscard]] bool has_same_cause(const Reduction& reduction, std::uint32_t new_lines) const {
    const std::string file = test_.file.filename();
    const CauseLines before = lines_of_cause(*original_.reduction, file, 0);
    const CauseLines after = lines_of_cause(reduction, file, new_lines);
    const auto shared = static_cast<std::size_t>(
        std::ranges::count_if(after, [&](const auto& line) { return before.contains(line); }));
    return before.empty() || (shared > 0 && 2 * shared >= std::min(before.size(), after.size()));
  }

  const Session& session_;
  Reduced& best_;
  const Trace original_;
  bool passes_serially_;
  Deadline deadline_;
  ProgramBuild build_;
  TestSource test_;
  const std::string text_;
  std::string built_text_;  // of the program in the scratch folder
  ScratchBuild scratch_;
  TestNumbers numbers_;
  std::optional<std::string> compiler_error_;
  std::uint32_t builds_ = 0;
  std::uint32_t attempts_ = 0;
  std::uint64_t runs_ = 0;
};

}  // namespace

void check_rebuildable(const Session& session, const Run& run) {
  const std::string& program = session.program().path;
  const ProgramBuild build = read_build(program);
  std::error_code missing;
  if (!fs::exists(build.link.directory, missing)) {
    throw Error(std::string(file_name(program)) + " was built in " + build.link.directory.string() +
                ", which is gone; build it again first");
  }
  std::map<fs::path, std::string> built_into;
  for (const TranslationUnit& unit : build.units) built_into.emplace(unit.source, program);
  if (const std::optional<std::string>& source = session.options().source) {
    read_file(*source, 1);
    built_into.emplace(*source, program);
  }
  for (const CallStack& stack : run.call_stacks) {
    for (const SourceLine& frame : stack.source)
      built_into.emplace(frame.file,
                         frame.code.module == 0 ? program : run.modules[frame.code.module].path);
  }
  for (const auto& [file, binary] : built_into) {
    if (fs::exists(binary, missing) && !is_system_header(file.native()) &&
        fs::last_write_time(file, missing) > fs::last_write_time(binary)) {
      throw Error(file.string() + " has changed since " + std::string(file_name(binary)) +
                  " was built; build it again first");
    }
  }
}

Effort shrink_numbers(const Session& session, Reduced& reduced, const std::string& patch,
                      Deadline deadline) {
  check_rebuildable(session, reduced.trace.run);
  const std::uint64_t runs = NumberShrinker(session, reduced, deadline).shrink(patch);
  Effort effort = session.effort();
  effort.runs += runs;
  return effort;
}

}  // namespace stressmin
