// fails: exception
// says: uncaught std::out_of_range: map::at
// reduces to: 2 threads, 0 calls, 1 preemption
#include <map>
#include <mutex>
#include <thread>

int main() {
  std::mutex mutex;
  std::map<int, int> sessions = {{1, 1}};
  const auto close = [&] {
    std::unique_lock lock(mutex);
    if (!sessions.contains(1)) return;  // critical
#ifndef FIXED
    lock.unlock();
    lock.lock();
#endif
    sessions.erase(sessions.at(1));  // fails here, critical
  };
  std::thread threads[4];
  for (std::thread& thread : threads) thread = std::thread(close);
  for (std::thread& thread : threads) thread.join();
}
