// Which test a run is for: one of the program's STRESS_TESTs, or a `check` in a GoogleTest.

#include "harness/api/registry.hpp"

#include <stressmin/detail/bridge.hpp>
#include <stressmin/stressmin.hpp>

#include "harness/api/handover.hpp"
#include "harness/api/run_setup.hpp"
#include "monitor/engine/engine.hpp"
#include "monitor/engine/run_local.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// Shared libraries register their tests before the first run, and the program does so in each.
constinit const detail::Test* newest_before_runs = nullptr;

struct Registry {
  const detail::Test* newest = newest_before_runs;
  bool has_reached_test = false;
};

constinit RunLocal<Registry, AtCheckpoint::is_copied> registry;

void announce_from_oldest(const detail::Test* test) {
  if (test == nullptr) return;
  announce_from_oldest(test->previous);
  engine->recorder()->add_label(test->name);
}

}  // namespace

bool selected_test_ran() { return run_setup.request->test.empty() || registry->has_reached_test; }

namespace detail {

Test::Test(const char* test_name, void (*test_body)())
    : name(test_name),
      body(test_body),
      previous(std::exchange(engine == nullptr ? newest_before_runs : registry->newest, this)) {}

int run_tests(int argc, char** argv) {
  if (this_thread == nullptr) return become_driver(argc, argv);
  if (run_setup.request->task == Request::Task::list_tests) {
    announce_from_oldest(registry->newest);
    engine->endings().pass();
  }
  for (const Test* test = registry->newest; test != nullptr; test = test->previous) {
    if (test->name != run_setup.request->test) continue;
    registry->has_reached_test = true;
    test->body();
    return 0;
  }
  engine->endings().give_up(Ending::unsupported,
                            "the program has no STRESS_TEST(" + run_setup.request->test + ")");
}

CheckRole role_of_check(const char* name) {
  if (this_thread == nullptr) return CheckRole::drives;
  if (run_setup.request->test.empty()) return CheckRole::runs;
  if (run_setup.request->test != name) return CheckRole::skips;
  registry->has_reached_test = true;
  return CheckRole::runs_and_exits;
}

void fail_expectation(const char* file, int line, const char* message) {
  // Before the selected `check`, the test fails in the process that started this one too.
  if (this_thread == nullptr || !selected_test_ran() ||
      engine->plan().limits.pass_rule.ignores_checks())
    return;
  engine->endings().fail(
      {.kind = FailureKind::assertion,
       .message = message,
       .location =
           file == nullptr ? "" : std::string(file_name(file)) + ':' + std::to_string(line)});
}

}  // namespace detail
}  // namespace stressmin
