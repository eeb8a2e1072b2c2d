// The fixed test has a further check, which fails if calls are removed.
#include <atomic>
#include <stressmin/stressmin.hpp>

STRESS_TEST(count) {
  std::atomic<int> count{0};
  int expected = 0;
  stressmin::stress(4, 5, [&] {
#ifdef FIXED
    ++count;
#else
    count = count + 1;  // critical
#endif
    STRESS_QUIET { ++expected; }
  });
  STRESS_CHECK(count == expected);
#ifdef FIXED
  STRESS_CHECK(count == 20);
#endif
}
