// The flag is set before the array is filled, which GCC does inline.
// fails: assertion
// twin: proof

#include <array>
#include <atomic>
#include <cassert>
#include <thread>

std::array<char, 16> marks;
std::atomic<bool> is_ready;

int main() {
  std::thread writer([] {
#ifdef FIXED
    marks.fill(1);
    is_ready = true;
#else
    is_ready = true;
    marks.fill(1);
#endif
  });
  if (is_ready) assert(marks[0] == 1);
  writer.join();
}
