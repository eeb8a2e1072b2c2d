// Each run finds the program's and libc's statics, and the heap, as the first one did.
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <mutex>
#include <string>

#include <stressmin/stressmin.hpp>

namespace {

int runs = 0;
char large[1 << 16];
std::map<int, std::string> names = {{0, "a name that is too long to be kept inline"}};
thread_local int own_calls = 0;

}  // namespace

STRESS_TEST(statics) {
  STRESS_CHECK(++runs == 1 && names.size() == 1 && ++own_calls == 1);
  STRESS_CHECK(std::getenv("CHANGED_BY_A_RUN") == nullptr && std::cout.precision() == 6);
  STRESS_CHECK(std::getenv("PATH") != nullptr);
  unsetenv("PATH");
  setenv("CHANGED_BY_A_RUN", "1", 1);
  std::cout.precision(3);
  const auto page = static_cast<std::size_t>(stressmin::pick(16));
  STRESS_CHECK(large[page * 4096]++ == 0);
  stressmin::stress(3, 2, [] {
    static std::mutex mutex;
    static int next = 0;
    const std::lock_guard lock(mutex);
    STRESS_CHECK(++own_calls <= 2);
    names[++next] = names[0];
    std::cout << next << '\n';
  });
  STRESS_CHECK(names.size() == 7 && names.rbegin()->first == 6);
}
