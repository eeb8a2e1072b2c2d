// fails: deadlock
// says: held by thread
// reduces to: 1 thread, 0 calls, 1 preemption
// with libc++: No cause could be named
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
    const std::lock_guard lock(log);      // critical
    const std::unique_lock write(table);  // critical
#endif
  });
  {
    const std::shared_lock read(table);  // critical
    const std::lock_guard lock(log);     // fails here, critical
  }
  writer.join();
}
