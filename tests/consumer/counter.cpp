#include <stressmin/stressmin.hpp>

STRESS_TEST(counter) {
  int counter = 0;
  int expected = 0;
  stressmin::stress(5, 5, [&] {
    ++counter;
    STRESS_QUIET { ++expected; }
  });
  STRESS_CHECK(counter == expected);
}
