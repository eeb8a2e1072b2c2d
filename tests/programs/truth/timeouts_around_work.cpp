// A correct test: each way of waiting for a second or more outlasts some milliseconds of work.
#include <atomic>
#include <cassert>
#include <chrono>
#include <future>
#include <thread>

using namespace std::chrono_literals;

std::atomic<long> progress;
std::atomic<bool> cancelled;

void work() {
  for (int i = 0; i < 400'000 && !cancelled; ++i) ++progress;
}

int main() {
  auto timed = std::async(std::launch::async, work);
  assert(timed.wait_for(2s) == std::future_status::ready);

  std::thread slept(work);
  std::this_thread::sleep_for(1s);
  assert(progress == 800'000);
  slept.join();

  std::thread watched(work);
  const auto end = std::chrono::steady_clock::now() + 1s;
  while (progress < 1'200'000) assert(std::chrono::steady_clock::now() < end);
  watched.join();
}
