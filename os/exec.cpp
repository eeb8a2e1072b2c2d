#include "os/exec.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "os/descriptor.hpp"
#include "os/error.hpp"

namespace stressmin {

void replace_process(const std::vector<std::string>& command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  ::execvp(words.front(), words.data());
}

void change_environment(const std::vector<std::string>& changes) {
  for (const std::string& change : changes) ::putenv(::strdup(change.c_str()));
}

CommandResult run_command(const std::vector<std::string>& command, const std::string& directory,
                          const std::vector<std::string>& environment,
                          std::chrono::seconds time_limit) {
  const Descriptor output(::memfd_create("output", MFD_CLOEXEC));
  const pid_t child = output ? ::fork() : -1;
  if (child < 0) throw_system_error("cannot start " + command.front());
  if (child == 0) {
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(output.number(), STDOUT_FILENO);
    ::dup2(output.number(), STDERR_FILENO);
    change_environment(environment);
    ::alarm(static_cast<unsigned>(time_limit.count()));
    if (::chdir(directory.c_str()) == 0) replace_process(command);
    std::perror(command.front().c_str());
    ::_exit(127);
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  ::lseek(output.number(), 0, SEEK_SET);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_all(output, "the output of " + command.front())};
}

}  // namespace stressmin
