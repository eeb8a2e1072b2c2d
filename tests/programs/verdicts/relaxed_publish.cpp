// Plain data is published by a relaxed store.
// fails: race
// fix: make the store of ready
// twin: proof

#include <atomic>
#include <cassert>
#include <thread>

#ifdef FIXED
constexpr auto publish_order = std::memory_order_release;
#else
constexpr auto publish_order = std::memory_order_relaxed;
#endif

int message;
std::atomic<bool> ready;

void send() {
  message = 42;
  ready.store(true, publish_order);  // the fault
}

void receive() {
  if (ready.load(std::memory_order_acquire)) assert(message == 42);
}

int main() {
  std::thread sender(send), receiver(receive);
  sender.join();
  receiver.join();
}
