// Both ends of the window are inside the standard library.
#include <cassert>
#include <thread>
#include <vector>

std::vector<int> results;

void report(int value) {
  results.push_back(value);  // critical
}

int main() {
  results.reserve(4);
  std::thread a(report, 1), b(report, 2);
  a.join();
  b.join();
  assert(results.size() == 2);
}
