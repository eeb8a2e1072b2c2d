// The STRESS_TESTs of a program, and the `main` that runs them.

#include "harness/worker/registry.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <vector>

#include <stressmin/stressmin.hpp>

#include "monitor/engine.hpp"

namespace stressmin {
namespace {

constinit const detail::Test* newest = nullptr;
constinit const detail::Test* newest_before_runs = nullptr;
constinit const Request* current_request = nullptr;

void announce_from_oldest(const detail::Test* test) {
  if (test == nullptr) return;
  announce_from_oldest(test->previous);
  engine->narrator()->add_label(test->name);
}

/// A test program started by itself hands over to the command, which then starts it as any other.
int become_driver(int argc, char** argv) {
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(&become_driver), &library);
  std::error_code ignored;
  const std::string command = std::filesystem::canonical(library.dli_fname, ignored).parent_path() /
                              STRESSMIN_COMMAND_FROM_LIBRARY;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  std::vector<const char*> arguments = {command.c_str(), "test-program", program.c_str()};
  arguments.insert(arguments.end(), argv + 1, argv + argc + 1);
  ::execv(command.c_str(), const_cast<char* const*>(arguments.data()));
  static_cast<void>(std::fprintf(stderr,
                                 "stressmin: cannot start %s: %s; install stressmin again\n",
                                 command.c_str(), std::strerror(errno)));
  return 2;
}

}  // namespace

void remember_early_tests() { newest_before_runs = newest; }

void select_test(const Request& request) {
  newest = newest_before_runs;
  current_request = &request;
}

namespace detail {

Test::Test(const char* test_name, void (*test_body)())
    : name(test_name), body(test_body), previous(std::exchange(newest, this)) {}

int run_tests(int argc, char** argv) {
  if (this_thread == nullptr) return become_driver(argc, argv);
  if (current_request->task == Request::Task::list_tests) {
    announce_from_oldest(newest);
    engine->pass();
  }
  for (const Test* test = newest; test != nullptr; test = test->previous) {
    if (test->name != current_request->test) continue;
    test->body();
    return 0;
  }
  engine->give_up(Ending::unsupported,
                  "the program has no STRESS_TEST(" + current_request->test + ")");
}

}  // namespace detail
}  // namespace stressmin
