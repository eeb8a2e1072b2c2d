// fails: assertion
// libraries: -static-libstdc++
#include <cassert>
#include <random>
#include <thread>

int main() {
  std::random_device device;
  unsigned drawn = 0;
  std::thread([&] { drawn = device(); }).join();
  assert(drawn % 20 != 0);  // fails once in 20 runs, and must then replay
}
