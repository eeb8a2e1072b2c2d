// A monitor is re-entrant, a wait gives up every entry, and the variables are indivisible.
#include <chrono>
#include <mutex>
#include <string>

#include <stressmin/stressmin.hpp>

using namespace std::chrono_literals;

STRESS_TEST(monitor_library) {
  stressmin::Monitor monitor("monitor");
  stressmin::Condition filled(monitor, "filled");
  stressmin::Shared<int> items("items", 0);
  stressmin::Shared<std::string> text("text", std::string(40, 'a'));
  stressmin::Atomic<long> taken("taken", 0);
  const auto produce = [&] {
    text = std::string(40, 'b');
    const std::lock_guard lock(monitor);
    ++items;
    filled.notify();
  };
  const auto consume = [&] {
    const auto outer = monitor.enter();
    const auto inner = monitor.enter();
    filled.wait([&] { return items > 0; });
    --items;
    long seen = taken.load();
    while (!taken.compare_exchange(seen, seen + 1)) {
    }
    STRESS_CHECK(text.read() == std::string(40, 'b'));
  };
  stressmin::stress({stressmin::role(2, 2, consume), stressmin::role(2, 2, produce)});
  const auto guard = monitor.enter();
  STRESS_CHECK(!filled.wait_for(1ms));
  STRESS_CHECK(taken.fetch_add(1) == 4);
}
