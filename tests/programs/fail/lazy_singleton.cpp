// fails: assertion
// reduces to: 2 threads, 2 calls, 1 preemption
// It can fail only in a run that finds the pointer null, so globals must be put back between runs.
#include <atomic>

#include <stressmin/stressmin.hpp>

namespace {

std::atomic<int> built = 0;

struct Registry {
  Registry() { ++built; }

  static Registry* instance() {
#ifdef FIXED
    static auto* const registry = new Registry;
#else
    static Registry* registry = nullptr;
    if (registry == nullptr) registry = new Registry;  // critical
#endif
    return registry;
  }
};

}  // namespace

STRESS_TEST(singleton) {
  // Only one run in fifty has any threads, so the first runs of a process do not decide.
  stressmin::stress(stressmin::pick(50) == 7 ? 4 : 0, 3, [] {
    STRESS_CALL("instance") {
      Registry::instance();
    }
  });
  Registry::instance();
  STRESS_CHECK(built == 1);  // fails here
}
