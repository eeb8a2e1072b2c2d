// One client sees the other's flag and does not wait. That the check then comes before the job only
// restates the failure.
#include <atomic>
#include <cassert>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

std::mutex mutex;
std::condition_variable changed;
std::deque<std::function<void()>> jobs;
std::atomic<bool> waiting{false};
bool stop = false;

void serve() {
  std::unique_lock lock(mutex);
  while (!stop) {
    for (; !jobs.empty(); jobs.pop_front()) jobs.front()();
    changed.notify_all();
    changed.wait(lock);
  }
}

void drain() {
#ifndef FIXED
  if (waiting) return;  // critical
#endif
  waiting = true;  // critical
  std::unique_lock lock(mutex);
  changed.wait(lock, [] { return jobs.empty(); });
  waiting = false;
}

void client() {
  auto ran = std::make_shared<std::atomic<bool>>(false);
  {
    std::lock_guard lock(mutex);
    jobs.push_back([ran] { *ran = true; });
  }
  changed.notify_all();
  drain();
  assert(*ran);
}

int main() {
  std::thread server(serve), a(client), b(client);
  a.join();
  b.join();
  {
    std::lock_guard lock(mutex);
    stop = true;
  }
  changed.notify_all();
  server.join();
}
