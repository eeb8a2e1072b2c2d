// Which test a run is for: one of the program's STRESS_TESTs, or a `check` in a GoogleTest.

#include "harness/worker/registry.hpp"

#include <stressmin/detail/bridge.hpp>
#include <stressmin/stressmin.hpp>

#include "harness/worker/handover.hpp"
#include "monitor/engine.hpp"

namespace stressmin {
namespace {

constinit const detail::Test* newest = nullptr;
constinit const detail::Test* newest_before_runs = nullptr;
constinit const Request* current_request = nullptr;
constinit bool reached = false;

void announce_from_oldest(const detail::Test* test) {
  if (test == nullptr) return;
  announce_from_oldest(test->previous);
  engine->narrator()->add_label(test->name);
}

}  // namespace

void remember_early_tests() { newest_before_runs = newest; }

void select_test(const Request& request) {
  newest = newest_before_runs;
  current_request = &request;
  reached = request.test.empty();
}

bool selected_test_ran() { return reached; }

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
    reached = true;
    test->body();
    return 0;
  }
  engine->give_up(Ending::unsupported,
                  "the program has no STRESS_TEST(" + current_request->test + ")");
}

CheckRole role_of_check(const char* name) {
  if (this_thread == nullptr) return CheckRole::drives;
  if (current_request->test.empty()) return CheckRole::runs;
  if (current_request->test != name) return CheckRole::skips;
  reached = true;
  return CheckRole::runs_and_exits;
}

void fail_expectation(const char* file, int line, const char* message) {
  // Before the selected `check`, the test fails in the process that started this one too.
  if (this_thread == nullptr || !reached) return;
  engine->fail({.kind = FailureKind::assertion,
                .message = message,
                .location = file == nullptr
                                ? ""
                                : std::string(file_name(file)) + ':' + std::to_string(line)});
}

}  // namespace detail
}  // namespace stressmin
