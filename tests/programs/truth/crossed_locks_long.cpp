// A deadlock that comes early in a test whose passing runs are long.
#include <mutex>
#include <thread>

std::mutex left, right;
long total = 0;

void cross(std::mutex* outer, std::mutex* inner) {
  for (int i = 0; i < 1'000'000; ++i) {
#ifdef FIXED
    std::scoped_lock both(*outer, *inner);
#else
    std::lock_guard a(*outer), b(*inner);  // critical
#endif
    ++total;
  }
}

int main() {
  std::thread a(cross, &left, &right), b(cross, &right, &left);
  a.join();
  b.join();
}
