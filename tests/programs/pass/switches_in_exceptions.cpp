// A switch during unwinding or inside a catch block leaves each thread its own exception.
#include <atomic>
#include <cassert>
#include <exception>
#include <thread>

namespace {

std::atomic<int> steps = 0;

struct Unwinding {
  ~Unwinding() {
    ++steps;
    std::this_thread::yield();
    assert(std::uncaught_exceptions() == 1);
  }
};

void work(int id) {
  try {
    try {
      const Unwinding unwinding;
      throw int{id};
    } catch (...) {
      ++steps;
      std::this_thread::yield();
      assert(std::uncaught_exceptions() == 0);
      throw;
    }
  } catch (int caught) {
    assert(caught == id);
  }
  assert(std::current_exception() == nullptr);
}

}  // namespace

int main() {
  std::thread first(work, 1);
  std::thread second(work, 2);
  work(3);
  first.join();
  second.join();
}
