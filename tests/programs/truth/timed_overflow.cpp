// The fault needs 65,536 turns, which a real machine makes in the first milliseconds.
#include <atomic>
#include <cassert>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

std::mutex mutex;
std::uint16_t next_ticket;  // the bug: too narrow

int main() {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::seconds(2);
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; i++)
    threads.emplace_back([end] {
      long last = -1;
      while (Clock::now() < end) {
        const std::lock_guard<std::mutex> lock(mutex);
        const long ticket = next_ticket++;
        assert(ticket > last);
        last = ticket;
      }
    });
  for (auto& t : threads) t.join();
}
