// runs: 300
#include <atomic>
#include <cassert>
#include <thread>

int payload;
std::atomic<int> ready;

int main() {
  std::thread writer([] {
    payload = 7;
    ready = 1;
    ready.notify_one();
  });
  ready.wait(0);  // the load that sees 1 is inside libstdc++.so
  assert(payload == 7);
  writer.join();
}
