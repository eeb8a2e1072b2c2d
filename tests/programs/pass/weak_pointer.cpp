// runs: 300
#include <cassert>
#include <memory>
#include <thread>

int main() {
  auto owner = std::make_shared<int>(7);
  std::thread observer([weak = std::weak_ptr<int>(owner)] {
    if (auto locked = weak.lock()) assert(*locked == 7);
  });
  owner.reset();
  observer.join();
}
