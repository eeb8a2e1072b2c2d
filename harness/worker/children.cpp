#include "harness/worker/children.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <utility>

#include "harness/worker/rewinder.hpp"
#include "monitor/kernel/descriptors/addresses.hpp"
#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/processes/ending.hpp"
#include "monitor/kernel/processes/turns.hpp"

namespace stressmin {
namespace {

pid_t parent_of(const std::string& process) {
  std::ifstream file(process + "/stat");
  std::string line;
  std::getline(file, line, '\0');
  // The name in parentheses is followed by a letter for the state, and then by the parent.
  const std::size_t end_of_name = line.rfind(") ");
  return end_of_name == std::string::npos
             ? 0
             : static_cast<pid_t>(std::strtol(line.c_str() + end_of_name + 4, nullptr, 10));
}

/// Returns whether the child's outcome is the run's, whatever its parent would make of it.
bool settles_the_run(const Outcome& outcome, bool is_searched) {
  if (outcome.ending != Ending::failed) return outcome.ending != Ending::passed;
  const FailureKind kind = outcome.run.failure->kind;
  if (kind == FailureKind::timeout) return true;
  const bool shows_natively = kind <= FailureKind::exit || kernel::was_ended_by_signal();
  return is_searched && (!shows_natively || kernel::process_table->has_first_ended);
}

/// The recording is of another process, so nothing in it tells where this one has failed.
void detach_from_recording(Outcome& outcome) {
  std::optional<Failure>& failure = outcome.run.failure;
  if (!failure) return;
  if (!failure->waiters.empty()) failure->message = "a process that is not searched waits for ever";
  failure->thread = failure->call_stack = kNone;
  failure->waiters.clear();
  failure->mentions.clear();
}

[[noreturn]] void end_as_child(SharedChannel& channel, Outcome outcome) {
  const bool is_searched = kernel::own_number() == channel.processes.searched;
  const bool settles = settles_the_run(outcome, is_searched);
  if (!channel.processes.must_end && (is_searched || settles)) {
    if (!is_searched) detach_from_recording(outcome);
    write_child_outcome(channel, outcome);
    channel.has_child_outcome = true;
    channel.processes.must_end = settles;
  }
  kernel::end_child();
}

Outcome combine(const SharedChannel& channel, Outcome own) {
  if (channel.has_child_outcome && channel.processes.must_end) return read_child_outcome(channel);
  if (channel.processes.searched == 0) return own;
  Outcome child = channel.has_child_outcome ? read_child_outcome(channel) : Outcome();
  if (own.ending == Ending::failed && child.ending == Ending::failed) return child;
  detach_from_recording(own);
  own.steps = child.steps;
  own.work += child.work;
  own.run.visits = std::move(child.run.visits);
  own.was_overruled = child.was_overruled;
  own.waits = std::move(child.waits);
  own.run.interruptions = std::move(child.run.interruptions);
  return own;
}

}  // namespace

int find_channel_of_ancestor() {
  for (pid_t id = ::getppid(); id > 1;) {
    const std::string process = "/proc/" + std::to_string(id);
    const std::string channel = process + "/fd/" + std::to_string(kPublishedChannel);
    std::error_code ignored;
    if (std::filesystem::read_symlink(channel, ignored).native().starts_with("/memfd:stressmin "))
      return ::open(channel.c_str(), O_RDWR | O_CLOEXEC);
    id = parent_of(process);
  }
  return -1;
}

void begin_processes(SharedChannel& channel, const Request& request) {
  channel.has_child_outcome = false;
  channel.status.lasting_change = LastingChange::none;
  channel.processes.searched = request.process;
  kernel::forget_addresses();
  kernel::begin_files();
}

void end_processes(SharedChannel& channel, Outcome& own) {
  if (kernel::is_child()) end_as_child(channel, std::move(own));
  const bool was_hurried =
      own.was_hurried || (channel.processes.used > 1 && channel.processes.was_hurried);
  if (channel.has_child_outcome || channel.processes.searched != 0)
    own = combine(channel, std::move(own));
  own.was_hurried = was_hurried;
  kernel::end_other_processes();
  // What a crashed run does on its way out is not trapped.
  if (!has_ended_cleanly(own) && own.ending != Ending::diverged) kernel::note_possible_change();
  kernel::end_files(own.ending);
  if (channel.processes.sandbox.must_repeat) ::_exit(0);
}

}  // namespace stressmin
