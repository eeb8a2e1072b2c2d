// standard: c++17
// STRESS_CALL is a plain block to break, continue, return and else. STRESS_QUIET admits no switch.
// STRESS_CHECK takes any condition, and evaluates it once.
#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include <stressmin/stressmin.hpp>

namespace {

enum class Colour { red };
struct Opaque {};

int leave_by_return() {
  STRESS_CALL("return", Colour::red, Opaque{}, "text", 'c', 1.5, nullptr) {
    return 1;
  }
  return 0;
}

}  // namespace

STRESS_TEST(control_flow) {
  int quiet_sum = 0;
  stressmin::stress(3, 2, [&] {
    int visits = 0;
    for (int i = 0; i < 10; ++i) {
      STRESS_CALL("visit", i) {
        if (i == 0) continue;
        if (i == 3) break;
        STRESS_CALL("nested") {
          ++visits;
        }
      }
    }
    STRESS_CHECK(visits + leave_by_return() == 3);
    STRESS_QUIET { quiet_sum += visits; }
  });
  STRESS_CHECK(quiet_sum == 12);

  const std::vector<int> three(3);
  const std::unique_ptr<int> none;
  const int* pointer = nullptr;
  std::atomic<int> count{0};
  STRESS_CHECK(three.size() == 3);
  STRESS_CHECK(pointer == nullptr || *pointer == 1);
  STRESS_CHECK(pointer == NULL);
  STRESS_CHECK(none == nullptr);
  STRESS_CHECK(!none);
  STRESS_CHECK(three.size() & 1U);
  STRESS_CHECK(three.empty() ? false : true);  // NOLINT(readability-simplify-boolean-expr)
  STRESS_CHECK(std::string("a") < "b");
  STRESS_CHECK(std::is_same<int, int>::value);
  STRESS_CHECK(++count == 1);
  STRESS_CHECK(count <= 1);
}
