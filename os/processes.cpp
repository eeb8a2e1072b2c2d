#include "os/processes.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <iterator>
#include <string>

namespace stressmin {

std::vector<pid_t> children_of(pid_t process) {
  const std::string id = std::to_string(process);
  std::ifstream list("/proc/" + id + "/task/" + id + "/children");
  return {std::istream_iterator<pid_t>(list), {}};
}

void end_descendants() {
  // The children of each one that ends become this process's.
  for (std::vector<pid_t> children; !(children = children_of(::getpid())).empty();) {
    // A child that has gained privileges cannot be ended, and must not be waited for.
    std::erase_if(children, [](pid_t child) { return ::kill(child, SIGKILL) != 0; });
    if (children.empty()) return;
    for (const pid_t child : children) wait_for(child);
  }
}

int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

int wait_for(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, __WALL) < 0 && errno == EINTR) continue;
  return shell_status(status);
}

}  // namespace stressmin
