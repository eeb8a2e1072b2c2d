// async, promises, shared futures, their timeouts and their exceptions.
#include <cassert>
#include <chrono>
#include <future>
#include <stdexcept>

using namespace std::chrono_literals;

int main() {
  std::promise<int> promise;
  const std::shared_future<int> input = promise.get_future();
  auto twice = std::async(std::launch::async, [input] { return 2 * input.get(); });
  auto broken = std::async(std::launch::async, [input] {
    input.wait();
    throw std::runtime_error("broken");
  });
  assert(twice.wait_for(1h) == std::future_status::timeout);
  assert(twice.wait_until(std::chrono::system_clock::now() + 1s) == std::future_status::timeout);
  promise.set_value(21);
  assert(twice.wait_for(1s) == std::future_status::ready && twice.get() == 42);
  try {
    broken.get();
    return 1;
  } catch (const std::runtime_error&) {
    return 0;
  }
}
