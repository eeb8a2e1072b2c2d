// scoped_lock in opposite orders, and the shared, timed and recursive mutexes.
#include <cassert>
#include <chrono>
#include <mutex>
#include <shared_mutex>
#include <thread>

using namespace std::chrono_literals;

int main() {
  std::mutex a;
  std::recursive_timed_mutex b;
  std::shared_timed_mutex table;
  int moves = 0;
  int pair[2] = {};
  const auto use_table = [&] {
    if (const std::unique_lock lock(table, 1h); lock) pair[1] = ++pair[0];
    const std::shared_lock lock(table);
    assert(pair[0] == pair[1]);
  };
  std::thread thread([&] {
    use_table();
    const std::scoped_lock lock(a, b);
    const std::unique_lock again(b, 1s);
    moves += again.owns_lock() ? 1 : 0;
  });
  {
    const std::scoped_lock lock(b, a);
    ++moves;
  }
  use_table();
  thread.join();
  assert(moves == 2 && pair[0] == 2);
}
