#include "cli/reproduce/reproduce.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/reproduce/delay_patch.hpp"
#include "cli/reproduce/native_test.hpp"
#include "cli/session/smaller_test.hpp"
#include "explain/report/failure_text.hpp"
#include "explain/report/wording.hpp"
#include "os/error.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t kNativeRuns = 20;
constexpr std::uint32_t kFewestNativeFailures = 18;
constexpr std::chrono::seconds kTimeForDelays = 120s;

/// A hang is tried once for so many times as long, in case it is only slow.
constexpr int kPatienceWithAHang = 5;

void check_reproducible(Session& session, const Trace& trace) {
  const Run& run = trace.run;
  const auto refuse_if = [](bool holds, const std::string& why) {
    if (holds) throw Error(why);
  };
  refuse_if(!trace.reduction, "the trace is not minimized; run `stressmin minimize` on it first");
  refuse_if(run.totals.weak_choices > 0 || trace.limits.weak_races_fail_test,
            "the failure needs weak memory, and no delay makes a processor read a stale value");
  refuse_if(
      run.failure->kind == FailureKind::race,
      "the failure is a data race, which a plain build does not notice; ThreadSanitizer shows it");
  refuse_if(std::ranges::count(run.choices, Choice::Kind::spurious, &Choice::kind) > 0,
            "the failure needs a spurious wake-up or failure, which no delay brings about");
  refuse_if(!trace.program.test.empty(),
            "a STRESS_TEST runs only under stressmin; give the test a main of its own");
  refuse_if(trace.program.mutant.has_value(), "the trace is of a mutant, which has no source");
  refuse_if(session.program().is_script,
            "the trace is of a script; record the program that it starts");
  refuse_if(
      trace.reduction->smaller_test && !trace.reduction->smaller_test->edits.empty(),
      "the trace is of a test with smaller numbers; apply that patch, build it, and record again");
  refuse_if(
      session.is_rebuilt_since(trace),
      "the program was rebuilt since the trace was made; run `stressmin minimize` on it first");
  check_rebuildable(session, run);
  // A test that has lost an input since might fail in any run, and for another reason.
  session.reproduce(trace);
}

class Reproducer {
 public:
  Reproducer(const Session& session, const Trace& trace)
      : trace_(trace),
        listener_(session.listener()),
        time_(session.options().time.value_or(kTimeForDelays)),
        result_{.title = session.title(),
                .failure = describe_failure(trace.run),
                .runs = kNativeRuns,
                .needs_address_sanitizer = trace.run.failure->kind == FailureKind::memory},
        build_(session.program().path,
               result_.needs_address_sanitizer ? std::vector<std::string>{"-fsanitize=address"}
                                               : std::vector<std::string>(),
               session.options().jobs),
        test_(trace, build_, session.options().access),
        patch_(trace) {}

  NativeReproduction reproduce(const std::string& path) {
    listener_.on_progress("building the test with the plain compiler");
    require(build_.build({}), "the test cannot be built without stressmin");
    test_.time_a_run();
    const Tally unchanged = count_failures({.failing_line = failing_line()});
    result_.failures = result_.failures_without = unchanged.alike;
    result_.other_failures_without = unchanged.others;
    result_.sanitizer_options = test_.sanitizer_options();
    if (result_.failures < kFewestNativeFailures) find_delays();
    write_file(result_.patch = path, build_.patch());
    return result_;
  }

 private:
  struct Tally {
    std::uint32_t alike = 0;
    std::uint32_t others = 0;
  };

  static void require(const std::optional<std::string>& errors, const std::string& problem) {
    if (errors) throw Error(problem + ": " + first_error_in(*errors));
  }

  [[nodiscard]] std::uint32_t failing_line() const {
    const auto place = test_.place_of_check();
    return place ? patch_.new_line_of(place->first, place->second) : 0;
  }

  [[nodiscard]] Tally count_failures(const NativeTest::Change& change) const {
    Tally failures;
    for (std::uint32_t run = 0; run < kNativeRuns; ++run) {
      listener_.on_progress(fmt::format("on real threads, {} of {} have failed", failures.alike,
                                        counted(run, "run")));
      // After the first hang, the later ones are taken on trust.
      const CommandResult result = test_.run(change, failures.alike == 0 ? kPatienceWithAHang : 1);
      if (test_.fails_alike(result, change)) {
        ++failures.alike;
      } else if (result.status != 0) {
        ++failures.others;
      }
    }
    return failures;
  }

  void build_for_trials() {
    listener_.on_progress("building the test with its delays");
    std::optional<std::string> errors;
    do {
      if (patch_.options().empty())
        throw Error(
            "the steps that have to be delayed lie in no statement of the project's own source");
      errors = build_.build(patch_.texts_for_trials(), DelayPatch::helper());
    } while (errors && patch_.drop_options_in(*errors));
    require(errors, "the test cannot be built with delays");
  }

  /// A turn has to outlast a stall, the start of a thread, or all that the others have left to do.
  [[nodiscard]] std::vector<std::chrono::microseconds> units() const {
    const auto stall = std::chrono::ceil<std::chrono::microseconds>(trace_.run.stall.length);
    return {10ms + 2 * stall, 3ms + stall, 30ms + 2 * stall,
            std::min<std::chrono::microseconds>(2 * test_.usual_time() + 2 * stall, 2s)};
  }

  void find_delays() {
    build_for_trials();
    for (int run = 0; run < 3; ++run) patch_.count_arrivals(test_.run({}).output);
    std::optional<DelaySearch> search;
    // A test that sleeps at every arrival of a loop might only seem to hang.
    search.emplace(patch_.options(), units(), !test_.is_hang(), [&](const TimedDelays& delays) {
      listener_.on_progress(
          fmt::format("trying delays on real threads: {} so far", search->tries()));
      const NativeTest::Change change{
          search->total_of(delays), failing_line(), {DelayPatch::environment_for(delays)}};
      return test_.fails_alike(test_.run(change), change);
    });
    const Deadline deadline = std::chrono::steady_clock::now() + time_;
    std::uint32_t most = 0;
    while (const std::optional<TimedDelays> delays = search->next(deadline)) {
      require(build_.build(patch_.texts_for(*delays)), "the test cannot be built with delays");
      result_.failures = count_failures({search->total_of(*delays), failing_line()}).alike;
      if (result_.failures >= kFewestNativeFailures) return describe(*delays);
      most = std::max(most, result_.failures);
      build_for_trials();
    }
    throw Error(
        fmt::format("of {} tried, none makes {} of {} on real threads fail: {}; {} fail in that "
                    "way without any",
                    counted(search->tries(), "set") + " of delays", kFewestNativeFailures,
                    counted(kNativeRuns, "run"), why_none(most, search->has_seen_failure()),
                    result_.failures_without));
  }

  [[nodiscard]] std::string why_none(std::uint32_t most, bool has_seen_failure) const {
    if (most > 0) return fmt::format("the best has {}", most);
    if (trace_.run.failure->kind == FailureKind::misuse)
      return "the failure is a misuse, which a plain build need not notice";
    const std::vector<DelayPoint> points = delay_points_of(trace_);
    for (const DelayPoint& point : points) {
      if (point.is_hold && !point.lines.empty() && point.lines.front().is_inside)
        return fmt::format("a thread has to wait in the middle of the statement at {}",
                           location_of(trace_.run, point.lines.front().source));
    }
    return has_seen_failure ? "some make it fail now and then, so a longer --time may help"
                            : "the threads did not come in the order of the trace";
  }

  void describe(const TimedDelays& delays) {
    for (const TimedDelay& delay : delays) {
      const SourceLine& line = patch_.line_of(delay.option);
      result_.delays.push_back(
          {location_of(trace_.run, line), line.function, delay.length, delay.first,
           delay.end == TimedDelay::kAll ? std::nullopt : std::optional(delay.end - delay.first)});
    }
  }

  const Trace& trace_;
  SessionListener& listener_;
  std::chrono::nanoseconds time_;
  NativeReproduction result_;
  NativeBuild build_;
  NativeTest test_;
  DelayPatch patch_;
};

}  // namespace

NativeReproduction reproduce_natively(Session& session, const Trace& trace,
                                      const std::string& path) {
  check_reproducible(session, trace);
  return Reproducer(session, trace).reproduce(path);
}

}  // namespace stressmin
