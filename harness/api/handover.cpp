// How a program that runs on real threads has the stressmin command test it.

#include "harness/api/handover.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <stressmin/detail/bridge.hpp>
#include <vector>

#include "os/descriptor.hpp"
#include "os/error.hpp"
#include "os/exec.hpp"
#include "os/files.hpp"

namespace stressmin {
namespace {

using Words = std::vector<std::string>;

Words driver_command() {
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(&driver_command), &library);
  std::error_code ignored;
  return {std::filesystem::canonical(library.dli_fname, ignored).parent_path() /
              STRESSMIN_COMMAND_FROM_LIBRARY,
          "test-program", std::filesystem::read_symlink("/proc/self/exe", ignored)};
}

/// GoogleTest's own settings would repeat, shard or report the test in every run.
void append_own_arguments(Words& command) {
  const std::string all = read_file("/proc/self/cmdline");
  for (std::size_t at = all.find('\0') + 1; at < all.size(); at = all.find('\0', at) + 1) {
    if (!std::string_view(&all[at]).starts_with("--gtest_")) command.emplace_back(&all[at]);
  }
}

std::vector<char*> environment_without_gtest() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("GTEST_")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

/// Returns the exit status, and adds all that the command prints to `output`.
int run_and_capture(Words command, std::string& output) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("cannot make a pipe");
  const Descriptor reading(ends[0]);
  pid_t child = 0;
  {
    const Descriptor writing(ends[1]);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
      ::posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
    std::vector<char*> words;
    for (std::string& word : command) words.push_back(word.data());
    words.push_back(nullptr);
    const int error = ::posix_spawn(&child, words[0], &actions, nullptr, words.data(),
                                    environment_without_gtest().data());
    ::posix_spawn_file_actions_destroy(&actions);
    errno = error;
    if (error != 0) throw_system_error("cannot start " + command.front());
  }
  output += read_all(reading, "the report");
  int status = 0;
  pid_t waited = 0;
  do {
    waited = ::waitpid(child, &status, 0);
  } while (waited < 0 && errno == EINTR);
  if (waited < 0 || !WIFEXITED(status)) throw Error("the stressmin command did not end by itself");
  return WEXITSTATUS(status);
}

}  // namespace

int become_driver(int argc, char** argv) {
  Words command = driver_command();
  command.insert(command.end(), argv + 1, argv + argc);
  replace_process(command);
  static_cast<void>(std::fprintf(stderr,
                                 "stressmin: cannot start %s: %s; install stressmin again\n",
                                 command.front().c_str(), std::strerror(errno)));
  return 2;
}

void detail::drive_check(const char* name, const char* filter,
                         void (*report)(bool passed, const char* text)) {
  std::string output;
  bool passed = false;
  try {
    Words command = driver_command();
    command.insert(command.end(), {"--check", name, "--", std::string("--gtest_filter=") + filter,
                                   "--gtest_also_run_disabled_tests", "--gtest_brief=1"});
    append_own_arguments(command);
    passed = run_and_capture(std::move(command), output) == 0;
  } catch (const Error& error) {
    output.append("stressmin: ").append(error.what());
  }
  report(passed, output.c_str());
}

}  // namespace stressmin
