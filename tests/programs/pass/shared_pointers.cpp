// The last owner frees the object exactly once, whichever thread that is.
#include <atomic>
#include <cassert>
#include <memory>
#include <thread>

namespace {

std::atomic<int> destroyed = 0;

struct Resource {
  virtual ~Resource() { ++destroyed; }
  int value = 5;
};

}  // namespace

int main() {
  auto owner = std::make_shared<Resource>();
  std::thread observer([weak = std::weak_ptr(owner)] {
    if (const auto strong = weak.lock()) assert(strong->value == 5);
  });
  std::thread co_owner([copy = owner] { assert(copy->value == 5); });
  owner.reset();
  observer.join();
  co_owner.join();
  assert(destroyed == 1);
}
