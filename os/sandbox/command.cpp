#include "os/sandbox/command.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "os/error.hpp"
#include "os/exec.hpp"

namespace stressmin {

CommandResult run_command(const NativeCommand& command) {
  const std::string& name = command.words.front();
  const Descriptor output(::memfd_create("output", MFD_CLOEXEC));
  void* memory = ::mmap(nullptr, sizeof(SandboxState), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!output || memory == MAP_FAILED) throw_system_error("cannot start " + name);
  const auto unmap = [](SandboxState* state) { ::munmap(state, sizeof *state); };
  const std::unique_ptr<SandboxState, decltype(unmap)> state(static_cast<SandboxState*>(memory));
  // A program that opens /dev/stdout anew has a position of its own.
  ::fcntl(output.number(), F_SETFL, O_APPEND);

  auto sandbox = std::make_shared<Sandbox>(command.access, command.directory, *state, [&] {
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(output.number(), STDOUT_FILENO);
    ::dup2(output.number(), STDERR_FILENO);
    change_environment(command.environment);
    if (!command.directory.starts_with('/') || ::chdir(command.directory.c_str()) == 0)
      replace_process(command.words);
    std::perror(name.c_str());
    ::_exit(127);
  });
  const bool is_out_of_time = command.time_limit && !sandbox->ends_within(*command.time_limit);
  const int status = is_out_of_time ? 128 + SIGKILL : sandbox->wait();
  if (is_out_of_time) sandbox.reset();
  ::lseek(output.number(), 0, SEEK_SET);
  return {status, read_all(output, "the output of " + name), sandbox, is_out_of_time};
}

}  // namespace stressmin
