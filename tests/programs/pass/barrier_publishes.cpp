// runs: 300
#include <barrier>
#include <cassert>
#include <thread>

int first, second;
std::barrier<> meeting(2);

int main() {
  std::thread other([] {
    first = 1;
    meeting.arrive_and_wait();
    assert(second == 1);
  });
  second = 1;
  meeting.arrive_and_wait();
  assert(first == 1);
  other.join();
}
