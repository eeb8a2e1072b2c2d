#include "explain/report/warnings.hpp"

#include <fmt/format.h>

#include "explain/report/wording.hpp"
#include "os/system_call_name.hpp"

namespace stressmin {
namespace {

struct WarningText {
  std::string operator()(warning::RunsTooLargeToCheck /*warning*/) const {
    return "some runs are too large for the race detector, which checked only their first part";
  }

  std::string operator()(warning::FailsAfterAStall warning) const {
    return fmt::format(
        "the test fails if a thread is delayed by {}; the rest of the search looks for a failure "
        "that needs no delay",
        stressmin::describe(warning.stall));
  }

  std::string operator()(warning::MovesMayRace /*warning*/) const {
    return "some loads and stores race unless they are atomic, which machine code does not show; "
           "--suspicions lists them";
  }

  std::string operator()(warning::RacesOrderThreads /*warning*/) const {
    return "a failure of weak memory was set aside, because the threads also communicate through a "
           "data race that orders them on x86; fix the race first";
  }

  std::string operator()(const warning::RunsDisturbEachOther& warning) const {
    return "a failure (" + warning.failure +
           ") did not repeat in a fresh process, so runs leave state behind or disturb "
           "each other; from here on each run has a process of its own, one at a time";
  }

  std::string operator()(const warning::ProcessesLeftOut& warning) const {
    std::vector<std::string> names;
    const std::vector<std::uint32_t>& numbers = warning.numbers;
    for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
      while (numbers[first] != 0 && last + 1 < numbers.size() &&
             numbers[last + 1] == numbers[last] + 1)
        ++last;
      names.push_back(numbers[first] == 0 ? "the first process"
                      : first == last
                          ? fmt::format("child {}", numbers[first])
                          : fmt::format("children {} to {}", numbers[first], numbers[last]));
    }
    return fmt::format("there was no time to search the threads of {}; raise --time",
                       fmt::join(names, ", "));
  }

  std::string operator()(const warning::TestsFailSerially& warning) const {
    return "some generated tests fail even when their calls are made one by one, and are "
           "skipped: " +
           in_brief(warning.failure);
  }

  std::string operator()(const warning::CallBlocksOnMutex& warning) const {
    return "a call waits for ever for a mutex even when the calls are made one by one, which "
           "counts as blocking: " +
           in_brief(warning.failure);
  }

  static std::string in_brief(const Failure& failure) {
    const bool has_location = !failure.location.empty() && failure.waiters.empty();
    return fmt::format("{}{}: {}", name_of(failure.kind),
                       has_location ? " at " + failure.location : "", failure.message);
  }
};

}  // namespace

std::string describe(const SearchWarning& warning) { return std::visit(WarningText(), warning); }

std::vector<std::string> describe_uncontrolled(const std::function<bool(Notice)>& was_noticed,
                                               const ObservedCode& observed) {
  std::vector<std::string> lines;
  const auto add = [&](Notice notice, const char* line) {
    if (was_noticed(notice)) lines.emplace_back(line);
  };
  add(Notice::child_process,
      "the test starts another process (fork, system or the like), whose races with its parent are "
      "not controlled");
  add(Notice::leftovers, "runs that failed or were cut short have left real files behind");
  if (was_noticed(Notice::skipped)) lines.push_back(warning::skips_itself());
  add(Notice::unfinished_child, "a child process outlives the test, and is ended with each run");
  add(Notice::escape,
      "the test leaves stressmin's control by exec; if it starts the real program, name that one "
      "instead");
  add(Notice::outside_io,
      "the test waits for a descriptor that something outside it makes ready, which is not "
      "controlled");
  add(Notice::outside_connection,
      "the test connects or sends to an address that it has not bound itself; what comes from "
      "there is not controlled");
  add(Notice::no_io_uring,
      "the test asks for io_uring, which is not controlled, and is told that there is none");
  add(Notice::weak_memory_unseen,
      "weak memory orders are not tested, and memory is sequentially consistent, because the "
      "program uses a library that was not built with stressmin and may order threads unseen");
  add(Notice::unseen_assembly,
      "some inline assembly or locked instructions could not be watched, so they are not seen");
  if (!was_noticed(Notice::has_hooks) && !observed.is_preloaded && observed.watched.empty())
    lines.emplace_back(
        "the program links the runtime but has no hooks, so its reads, writes and atomics are not "
        "seen; compile and link it with stressmin's flags, and without -fno-sanitize");
  add(Notice::no_trap,
      "this kernel cannot trap system calls (Linux 5.11 can), so signals, cancellation, files, "
      "children and the calls that libc makes inside itself are not controlled");
  add(Notice::foreign_allocator,
      "the program has a malloc of its own, so heap addresses are not controlled and use after "
      "free is not seen");
  if (!observed.awaited.empty() && !was_noticed(Notice::awaited_library))
    lines.push_back("--watch-library: the program never opened " + observed.awaited.front());
  for (const ObservedCode::Rewritten& module : observed.watched) {
    if (module.instructions == 0 && module.unlisted_bytes > 0)
      lines.push_back(module.name +
                      " was built without unwind tables, so none of its code is watched");
  }

  return lines;
}

namespace warning {

std::string unknown_system_call(long number) {
  return "the test makes the system call " + system_call_name(number) + ", which is not controlled";
}

std::string not_built_with_stressmin(std::string_view program) {
  return fmt::format(
      "{} was not built with stressmin, so its own reads, writes and atomics are not seen; build "
      "it with stressmin-c++ and stressmin-cc, or add --watch-memory",
      program);
}

std::string misses_its_mutant(const std::string& title) {
  return title +
         ": no run has reached the mutant's line, so the result is that of the program itself";
}

std::string is_left_out(const std::string& test, const std::string& reason) {
  return test + " is left out: " + reason;
}

std::string skips_itself() {
  return "the test skips itself, or a case of it does, in some or all runs";
}

std::string shape_is_unused(const std::string& title) {
  return title + ": --shape applies only to a linearizable";
}

std::string shard_has_no_runs(const std::string& title, std::uint32_t index, std::uint32_t count) {
  return fmt::format("{}: shard {}/{} has none of the runs, so it has tested nothing", title,
                     index + 1, count);
}

std::string no_second_thread(const std::string& title) {
  return title + ": no second thread ever ran, so there was nothing to schedule";
}

std::string parameter_is_unused(const std::string& title, const std::string& name) {
  return title + " has not asked for the parameter " + name;
}

std::string smaller_trace_is_shown(const std::string& path) {
  return path + " holds a smaller trace of this failure, which is kept and shown";
}

std::string older_trace_is_kept(const std::string& path) {
  return path + " holds a smaller trace of an earlier build, and is kept";
}

std::string saved_failure_not_tried(const std::string& error) {
  return "the saved failure was not tried: " + error;
}

std::string rule_matches_no_test(std::string_view origin) {
  return fmt::format("{} matches no test", origin);
}

std::string corpus_is_not_kept(std::string_view reason) {
  return fmt::format("the next search will not go on from this one: {}", reason);
}

std::string corpus_is_ignored(const std::string& path, const std::string& reason) {
  return fmt::format("{} is ignored, and the search begins afresh: {}", path, reason);
}

std::string trace_was_retested() {
  return "the trace does not replay event for event, so this is a run near it that fails alike";
}

std::string rebuilt_before_minimizing(Retest result) {
  return fmt::format(
      "the program was rebuilt since the trace was recorded; it {}, and that failure is minimized",
      describe(result));
}

}  // namespace warning

}  // namespace stressmin
