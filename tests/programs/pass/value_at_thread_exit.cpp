// runs: 300
#include <cassert>
#include <future>
#include <thread>

int main() {
  std::promise<int> promise;
  std::future<int> future = promise.get_future();
  std::thread worker([&] { promise.set_value_at_thread_exit(7); });
  assert(future.get() == 7);
  worker.join();
}
