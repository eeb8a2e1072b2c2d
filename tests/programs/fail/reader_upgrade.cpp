// fails: deadlock
// says: held by thread
// reduces to: 1 thread, 0 calls, 1 preemption
// A reader takes a mutex that a waiting writer holds.
#include <mutex>
#include <shared_mutex>
#include <thread>

int main() {
  std::shared_mutex table;
  std::mutex log;
  std::thread writer([&] {
#ifdef FIXED
    const std::unique_lock write(table);
    const std::lock_guard lock(log);
#else
    const std::lock_guard lock(log);
    const std::unique_lock write(table);
#endif
  });
  {
    const std::shared_lock read(table);
    const std::lock_guard lock(log);  // fails here
  }
  writer.join();
}
