#include <stressmin/gtest.hpp>

TEST(Counter, LosesNoUpdate) {
  stressmin::check([] {
    int counter = 0;
    stressmin::stress(2, 1, [&] { ++counter; });
    EXPECT_EQ(counter, 2);
  });
}
