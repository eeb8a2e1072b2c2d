// runs: 300
#include <cassert>
#include <future>
#include <stdexcept>
#include <thread>
#include <utility>

struct Problem {
  int code = 7;
  ~Problem() { code = 0; }
};

int main() {
  std::exception_ptr problem = std::make_exception_ptr(Problem());
  const auto look = [](std::exception_ptr copy) {
    try {
      std::rethrow_exception(std::move(copy));
    } catch (const Problem& caught) {
      assert(caught.code == 7);
    }
  };
  std::thread first(look, problem), second(look, problem);
  problem = nullptr;
  first.join();
  second.join();
}
