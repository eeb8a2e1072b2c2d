// runs: 300
#include <cassert>
#include <mutex>
#include <thread>

int value;
std::once_flag once;

void use() {
  std::call_once(once, [] { value = 7; });
  assert(value == 7);
}

int main() {
  std::thread other(use);
  use();
  other.join();
}
