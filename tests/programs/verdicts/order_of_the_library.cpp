// libstdc++ 12 unlocks this with a relaxed order, which is no fault of its user.
// compilers: gcc

#include <atomic>
#include <memory>
#include <thread>

std::atomic<std::shared_ptr<int>> current;

int main() {
  std::thread writer([] { current.store(std::make_shared<int>(1)); });
  std::thread reader([] { static_cast<void>(current.load()); });
  writer.join();
  reader.join();
}
