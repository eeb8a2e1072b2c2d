// A lost update in a test with far more calls than a trace keeps.
#include <atomic>
#include <stressmin/stressmin.hpp>

STRESS_TEST(count) {
  std::atomic<long> count{0};
  long expected = 0;
  stressmin::stress(8, 100'000, [&] {
#ifdef FIXED
    ++count;
#else
    count = count + 1;  // critical
#endif
    STRESS_QUIET { ++expected; }
  });
  STRESS_CHECK(count == expected);
}
