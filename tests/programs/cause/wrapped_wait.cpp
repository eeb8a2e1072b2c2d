// Every step is a line of Signal, so only the callers say who waits for what.
#include <condition_variable>
#include <mutex>
#include <thread>

struct Signal {
  std::mutex mutex;
  std::condition_variable changed;
  bool raised = false;

  [[gnu::noinline]] void set(bool value) {
    std::lock_guard lock(mutex);
    raised = value;  // critical
    changed.notify_all();
  }
  [[gnu::noinline]] void wait() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return raised; });
  }
};

struct Service {
  Signal stop_requested, ended;

  void clear() { stop_requested.set(false); }  // critical
  void run() {
#ifndef FIXED
    clear();  // calls a critical line
#endif
    stop_requested.wait();
    ended.set(true);
  }
  void stop() {
    stop_requested.set(true);  // critical
    ended.wait();
  }
};

int main() {
  auto* service = new Service;
  std::thread worker([&] { service->run(); });
  service->stop();
  worker.join();
  delete service;
}
