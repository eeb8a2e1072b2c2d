// runs: 300
// Clang's pass has no hook for a floating-point addition.
#include <atomic>
#include <cassert>
#include <thread>

int payload;
std::atomic<double> total;

int main() {
  std::thread writer([] {
    payload = 7;
    total.fetch_add(1.0);  // Clang's pass has no hook for atomicrmw fadd
  });
  if (total.load() == 1.0) assert(payload == 7);
  writer.join();
}
