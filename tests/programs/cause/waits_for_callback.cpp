// A thread waits for a handler while it holds the mutex that the handler needs.
#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

struct Loop {
  void turn(const std::function<void()>& handler) {
    std::unique_lock lock(mutex);
    if (!is_armed) return;
    is_in_handler = true;
    lock.unlock();
    handler();
    lock.lock();
    is_in_handler = false;
    left_handler.notify_all();
  }
  void arm() {
    std::lock_guard lock(mutex);
    is_armed = true;
  }
  void disarm() {
    std::unique_lock lock(mutex);
    is_armed = false;
    left_handler.wait(lock, [&] { return !is_in_handler; });  // critical
  }
  std::mutex mutex;
  std::condition_variable left_handler;
  bool is_armed = true, is_in_handler = false;
};

struct Acceptor {
  void on_ready() {
    std::lock_guard lock(mutex);  // critical
    accepted += is_enabled;
  }
  void enable() {
    std::lock_guard lock(mutex);
    is_enabled = true;
    loop.arm();
  }
  void disable() {
    std::unique_lock lock(mutex);  // critical
    is_enabled = false;
#ifdef FIXED
    lock.unlock();
#endif
    loop.disarm();
  }
  Loop& loop;
  std::mutex mutex{};
  bool is_enabled = true;
  long accepted = 0;
};

int main() {
  Loop loop;
  Acceptor acceptor{loop};
  std::atomic<bool> stop = false;
  std::thread events([&] {
    while (!stop) loop.turn([&] { acceptor.on_ready(); });
  });
  for (int i = 0; i < 20; ++i) {
    acceptor.disable();
    acceptor.enable();
  }
  stop = true;
  events.join();
}
