// The start of every program that links the runtime. Under a driver the program stops here, before
// its static constructors, and becomes a server. Each run is then the whole program from this point
// to the end of `exit`, on the engine's main thread.

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "harness/gdb/debugging.hpp"
#include "harness/worker/children.hpp"
#include "harness/worker/module_destructors.hpp"
#include "harness/worker/parking.hpp"
#include "harness/worker/run_program.hpp"
#include "harness/worker/surveyor.hpp"
#include "harness/worker/worker.hpp"
#include "monitor/binary/declared.hpp"
#include "monitor/binary/watching.hpp"
#include "monitor/engine/call_checks.hpp"
#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/mutator.hpp"
#include "monitor/engine/thread_exit.hpp"
#include "monitor/interpose/process/endings.hpp"
#include "monitor/interpose/pthread/threads.hpp"
#include "monitor/interpose/real.hpp"
#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/processes/children.hpp"
#include "monitor/kernel/processes/turns.hpp"
#include "os/error.hpp"
#include "trace/names.hpp"

extern "C" {
/// The program's own definition is 1 if its `main` is stressmin's. A mere weak reference would have
/// mold link that `main` into every program.
[[gnu::weak, gnu::visibility("default")]] char stressmin_supplies_main = 0;

[[gnu::weak, gnu::visibility("default")]] const char* __tsan_default_suppressions();
[[gnu::weak, gnu::visibility("default")]] const char* __tsan_default_options();
}

namespace stressmin {

using Main = int (*)(int, char**, char**);
using Hook = void (*)();

STRESSMIN_EXPORT int __libc_start_main(Main main, int argc, char** argv, Hook init, Hook fini,
                                       Hook loader_fini, void* stack_end);

namespace {

struct Startup {
  Main main;
  int argc;
  char** argv;
  Hook init;
  Hook fini;
  Hook loader_fini;
  void* stack_end;
};

constinit Startup startup{};

/// The channel of the run that has started this program, if one has.
constinit SharedChannel* joined_channel = nullptr;

constinit bool is_preloaded = false;

/// What the driver puts in kControlVariable.
struct Control {
  int channel = -1;
  int socket = -1;  // none under a debugger
  int added_bind_now = 0;
  int added_preload = 0;
};

int main_then_exit(int argc, char** argv, char** environment) {
  const ThreadExit exit(*this_thread);  // for pthread_exit
  return_from_main(startup.main(argc, argv, environment), reinterpret_cast<void*>(startup.main));
}

[[noreturn]] void die(const char* what) {
  static_cast<void>(std::fprintf(stderr, "%s: %s\n", what, std::strerror(errno)));
  ::_exit(2);
}

void drop_first_preload() {
  const char* preloaded = std::getenv("LD_PRELOAD");
  const char* users = preloaded == nullptr ? nullptr : std::strchr(preloaded, ':');
  users == nullptr ? ::unsetenv("LD_PRELOAD") : ::setenv("LD_PRELOAD", users + 1, 1);
}

Control take_control(const char* text) {
  Control control;
  char* rest = nullptr;
  for (int* field :
       {&control.channel, &control.socket, &control.added_bind_now, &control.added_preload}) {
    *field = static_cast<int>(std::strtol(rest == nullptr ? text : rest, &rest, 10));
  }
  // The test is to see the environment that it would have without stressmin.
  ::unsetenv(kControlVariable);
  if (control.added_bind_now != 0) ::unsetenv("LD_BIND_NOW");
  if (control.added_preload != 0) drop_first_preload();
  return control;
}

SharedChannel& map_channel(int descriptor) {
  void* wanted = reinterpret_cast<void*>(kChannelBase);
  const auto size = static_cast<std::size_t>(::lseek(descriptor, 0, SEEK_END));
  if (::mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
             descriptor, 0) != wanted) {
    die("cannot map the memory shared with the driver");
  }
  ::close(descriptor);
  auto& channel = *static_cast<SharedChannel*>(wanted);
  kernel::process_table = &channel.processes;
  return channel;
}

/// setenv changes the list of variables in place, and the process's first stack, where that list
/// is, is not put back between runs. glibc's heap is.
void move_environment_to_heap() {
  std::size_t count = 1;
  while (environ[count - 1] != nullptr) ++count;
  auto* copy = static_cast<char**>(std::malloc(count * sizeof *environ));
  if (copy == nullptr) die("cannot copy the environment");
  std::copy_n(environ, count, copy);
  environ = copy;
}

/// Does once what libc would otherwise do in the middle of each run, some of it on the test's heap.
void warm_up() {
  // The buffer is put back between runs with the rest of glibc's heap.
  static_cast<void>(std::setvbuf(stdout, static_cast<char*>(std::malloc(BUFSIZ)), _IOLBF, BUFSIZ));
  std::array<void*, 1> frames{};
  ::backtrace(frames.data(), frames.size());  // loads the unwinder that pthread_exit uses
  find_all_definitions();
}

bool has_own_allocator(const LoadedModules& modules) {
  // A program that only takes malloc's address has a stub by that name.
  Dl_info info{};
  void* symbol = nullptr;
  void* found = ::dlsym(RTLD_DEFAULT, "malloc");
  return !modules.in_runtime(reinterpret_cast<std::uintptr_t>(found)) &&
         ::dladdr1(found, &info, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr &&
         static_cast<const ElfW(Sym)*>(symbol)->st_shndx != SHN_UNDEF;
}

/// Returns the outcome of a worker that never reached the end of its run.
Outcome outcome_of_death(int status) {
  if (engine->status().take(Notice::out_of_memory)) {
    return {.ending = Ending::limit,
            .problem =
                "stressmin ran out of memory during a run; make the test shorter, or raise `ulimit "
                "-v`"};
  }
  if (engine->status().must_stop) return {.ending = Ending::stopped};
  if (WIFEXITED(status)) engine->status().raise(Notice::escape);
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return {};
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    return {.ending = Ending::watchdog,
            .problem =
                "a worker process was killed, by the watchdog, by the system for lack of "
                "memory, or by someone else; run the command again"};
  }
  Failure failure{.kind = WIFEXITED(status) ? FailureKind::exit : FailureKind::crash};
  const char* signal = WIFEXITED(status) ? nullptr : ::sigabbrev_np(WTERMSIG(status));
  failure.variety = WIFEXITED(status) ? "status " + std::to_string(WEXITSTATUS(status))
                                      : std::string("SIG") + (signal == nullptr ? "RT" : signal);
  failure.message = (WIFEXITED(status) ? "exited with " : "killed by ") + failure.variety;
  const std::uint64_t signature = hash_text(failure.variety);
  return {.ending = Ending::failed,
          .run = {.failure = std::move(failure)},
          .work = kWorkOfAProcess,
          .work_outside = kWorkOfAProcess,
          .signature = signature};
}

/// Takes back all that the run has reported, if it has to be repeated. Returns whether it has to.
bool withdraw_run(SharedChannel& channel) {
  if (!std::exchange(channel.processes.sandbox.must_repeat, false)) return false;
  channel.in_run = channel.awaits_check = false;
  channel.clear_recording();
  while (channel.feedback.size > 0 && channel.feedback.items().back().run == channel.next_run)
    --channel.feedback.size;
  std::ignore = ::write(STDOUT_FILENO, kRunIsRepeated.data(), kRunIsRepeated.size());
  return true;
}

void run_worker(SharedChannel& channel, Request& request, Workers& workers, SerialOracle& oracle) {
  const bool is_batch = request.task == Request::Task::batch;
  const std::optional<int> status = workers.run(request, [&] { work(channel, request); });
  if (withdraw_run(channel)) return;
  if (is_batch && channel.notes.size > 0 && !channel.was_stopped) {
    engine->resolver().call_stacks().take_learned_nodes(channel.notes.items());
    channel.notes.clear();
  }
  if (!channel.in_run) return;
  Outcome outcome = std::exchange(channel.awaits_check, false)
                        ? read_outcome(channel)
                        : outcome_of_death(status.value_or(0));
  if (is_batch) request.batch.select(channel.next_run);
  if (SerialOracle::is_due(channel.history, request.batch.plan, outcome)) {
    outcome = check_run(channel, request, oracle, std::move(outcome), [&](const Plan& plan) {
      channel.serial_history_end = HistoryEnd::fatal;
      workers.run_aside([&] { work_for_check(channel, request, plan); });
      return channel.serial_history_end;
    });
    if (withdraw_run(channel)) return;
    // A serial run that was stopped has shown nothing.
    if (channel.status.must_stop) outcome = {.ending = Ending::stopped};
  }
  account_for_run(channel, request, outcome);
}

Handshake rewrite_watched_code(const Watch& watch) {
  try {
    return {start_watching(watch)};
  } catch (const Error& error) {
    return {.problem = error.what()};
  }
}

/// The same file has another device number in each generation of the private files.
bool is_same_file(const std::string& path, const std::string& other) {
  std::error_code missing;
  return std::filesystem::canonical(path, missing) == std::filesystem::canonical(other, missing) &&
         !missing;
}

/// A program that starts itself again needs the runtime again, if it has had that preloaded.
std::vector<std::string> variables_for_exec(const std::string& path) {
  const kernel::Unobserved unobserved;
  if (!is_preloaded || !is_same_file(path, "/proc/self/exe")) return {};
  const char* users = std::getenv("LD_PRELOAD");
  return {"LD_PRELOAD=" + engine->modules().runtime().path +
          (users == nullptr ? "" : ':' + std::string(users))};
}

ThreadContextPool& start_engine(SharedChannel& channel) {
  move_environment_to_heap();
  warm_up();
  ThreadContextPool& contexts = process_contexts();
  if (!contexts.prepare(1)) die("cannot set up a thread, which takes glibc 2.34 or later");
  engine = new Engine(channel.status, contexts);
  if (has_own_allocator(engine->modules())) channel.status.raise(Notice::foreign_allocator);
  prepare_call_checks(engine->modules());
  if (has_hooked_library) channel.status.raise(Notice::has_hooks);
  if (!cpu::can_trap()) channel.status.raise(Notice::no_trap);
  catch_endings();
  kernel::child_hooks = {go_on_in_child, variables_for_exec};
  return contexts;
}

/// Makes the program what the driver has asked for. One that a run has started may be another.
Handshake follow_briefing(SharedChannel& channel, bool is_same_program) {
  const Briefing briefing = read_briefing(channel);
  if (briefing.mutant) {
    interceptor = new Mutator(*briefing.mutant, engine->modules(), is_same_program);
  } else if (briefing.is_surveyed && is_same_program) {
    interceptor = new Surveyor(channel.arrivals);
  }
  return rewrite_watched_code(is_same_program ? briefing.watch : Watch());
}

/// Runs this program as a part of the run that has started it.
[[noreturn]] void join(SharedChannel& channel, std::uint32_t number) {
  const char* preloaded = std::getenv("LD_PRELOAD");
  is_preloaded = preloaded != nullptr &&
                 file_name(std::string_view(preloaded).substr(0, std::strcspn(preloaded, ":")))
                     .starts_with("libstressmin.so");
  if (is_preloaded) drop_first_preload();
  start_engine(channel).adopt_process();
  const bool is_same_program = is_same_file(
      "/proc/self/exe", "/proc/" + std::to_string(channel.processes.processes[0].parent) + "/exe");
  follow_briefing(channel, is_same_program);
  if (number == channel.processes.searched) {
    // What the process did before it became this program is no part of the recording.
    channel.notes.clear();
    channel.events.clear();
    channel.choices.clear();
  }
  kernel::trap_system_calls();
  Request request = read_request(channel);
  work(channel, request, true);
}

std::string text_from(const char* (*function)()) {
  const char* text = function == nullptr ? nullptr : function();
  return text == nullptr ? "" : text;
}

[[noreturn]] void serve(const Control& control) {
  ::dup3(control.channel, kPublishedChannel, O_CLOEXEC);
  SharedChannel& channel = map_channel(control.channel);
  channel.runtime_version = protocol_version();
  channel.has_tests = stressmin_supplies_main != 0;

  is_preloaded = control.added_preload != 0;
  ThreadContextPool& contexts = start_engine(channel);
  Handshake handshake = follow_briefing(channel, true);
  handshake.default_suppressions = text_from(__tsan_default_suppressions);
  handshake.default_options = text_from(__tsan_default_options);
  startup.loader_fini =
      channel.has_tests ? nullptr : quicker_exit_handler(engine->modules(), startup.loader_fini);
  // Without the trap, a run may leave descriptors and mappings behind unseen.
  channel.status.cannot_rewind = !channel.has_tests && !cpu::can_trap();

  if (control.socket < 0) {
    contexts.adopt_process();
    kernel::trap_system_calls();
    run_for_debugger(channel);
  }
  ::prctl(PR_SET_PDEATHSIG, kWatchdogSignal);  // to take along all that the test has started
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (struct stat output{}; ::fstat(STDERR_FILENO, &output) == 0)
    channel.processes.output_pipe = output.st_ino;
  kernel::keep_files_for_runs();
  write_handshake(channel, handshake);
  SerialOracle oracle;
  Workers workers(channel, control.socket);
  for (char byte = 0;
       ::write(control.socket, &byte, 1) == 1 && ::read(control.socket, &byte, 1) == 1;) {
    Request request = read_request(channel);
    if (!workers.has_one_for(request)) release_request(channel, request);
    do {
      run_worker(channel, request, workers, oracle);
    } while (has_runs_left(channel, request));
  }
  end_process_group();
}

/// Runs before the constructors of the libraries that were built with stressmin.
[[gnu::constructor]] void prepare_for_exit() {
  if (std::getenv(kControlVariable) != nullptr) return catch_exit();
  // A program of STRESS_TESTs starts a driver of its own.
  const int descriptor = stressmin_supplies_main == 0 ? find_channel_of_ancestor() : -1;
  if (descriptor < 0) return;
  SharedChannel& channel = map_channel(descriptor);
  if (channel.runtime_version != protocol_version()) return;
  if (!cpu::can_trap() || channel.processes.used == 0) return report_threads_to(channel.status);
  joined_channel = &channel;
  note_joining_a_run();
  catch_exit();
}

}  // namespace

std::vector<AddressRange> memory_of_arguments() {
  const auto address = [](const void* at) { return reinterpret_cast<std::uintptr_t>(at); };
  std::vector<AddressRange> memory{
      {address(startup.argv), address(startup.argv + startup.argc + 1)}};
  // The first call is made before any run, and the strings then still lie one after the other.
  static const AddressRange strings{address(startup.argv[0]),
                                    address(std::strchr(startup.argv[startup.argc - 1], '\0') + 1)};
  memory.push_back(strings);
  return memory;
}

void replace_arguments(const std::vector<std::string>& arguments) {
  // The strings lie one after the other, as the kernel leaves them.
  auto* text = new std::string(startup.argv[0]);
  for (const std::string& argument : arguments) text->append(1, '\0').append(argument);
  startup.argc = static_cast<int>(arguments.size() + 1);
  startup.argv = new char*[arguments.size() + 2]();
  char* next = text->data();
  for (char*& word : std::span(startup.argv, arguments.size() + 1))
    word = std::exchange(next, next + std::strlen(next) + 1);
}

void* start_program(void* /*argument*/) {
  if (joined_channel != nullptr) kernel::take_over_inherited_state(*this_thread);
  draw_lock_policy(*this_thread);
  start_early_threads(*this_thread);
  REAL(__libc_start_main)
  (main_then_exit, startup.argc, startup.argv, startup.init, startup.fini, startup.loader_fini,
   startup.stack_end);
  return nullptr;
}

int __libc_start_main(Main main, int argc, char** argv, Hook init, Hook fini, Hook loader_fini,
                      void* stack_end) {
  const char* control = std::getenv(kControlVariable);
  if (control == nullptr && joined_channel == nullptr) {
    return REAL(__libc_start_main)(main, argc, argv, init, fini, loader_fini, stack_end);
  }
  startup = {main, argc, argv, init, fini, loader_fini, stack_end};
  if (control != nullptr) serve(take_control(control));
  const std::optional<std::uint32_t> number = kernel::join_run();
  if (!number) ::_exit(2);  // The run is over.
  join(*joined_channel, *number);
}

}  // namespace stressmin
