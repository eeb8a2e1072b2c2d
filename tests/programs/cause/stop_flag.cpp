// The store and the notify fall between the worker's check in the predicate and its wait.
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

std::mutex mutex;
std::condition_variable work, idle;
std::atomic<bool> running{true};
int queued = 0;

void serve() {
  while (running) {
    std::unique_lock lock(mutex);
    work.wait(lock, [] { return queued > 0 || !running; });  // critical
  }
}

int main() {
  std::thread worker(serve);
  {
    std::unique_lock lock(mutex);
    idle.wait(lock, [] { return queued == 0; });
#ifdef FIXED
    running = false;
#endif
  }
  running = false;    // critical
  work.notify_all();  // critical
  worker.join();
}
