// fails: assertion
// reduces to: 1 thread, 0 calls, 1 preemption
// The path to the fault depends on all that can vary between processes, so it replays only if
// none of that does.
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include <atomic>
#include <cassert>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <random>
#include <thread>

namespace {

std::atomic<int> counter = 0;
std::atomic<int> noise = 0;
thread_local int own = 0;

void depend_on(std::uint64_t value) {
  for (std::uint64_t steps = value * 0x9e3779b97f4a7c15 >> 61; steps > 0; --steps) ++noise;
}

void depend_on(const void* address) { depend_on(reinterpret_cast<std::uintptr_t>(address)); }

void work() {
  std::uint64_t bytes = 0;
  assert(getrandom(&bytes, sizeof bytes, 0) == sizeof bytes);
  depend_on(bytes);
  assert(read(open("/dev/urandom", O_RDONLY), &bytes, sizeof bytes) == sizeof bytes);
  depend_on(bytes);
  depend_on(std::random_device()());
  depend_on(std::rand());
  depend_on(std::chrono::system_clock::now().time_since_epoch().count());
  depend_on(std::chrono::steady_clock::now().time_since_epoch().count());
  depend_on(std::clock());
  depend_on(std::hash<std::thread::id>()(std::this_thread::get_id()));
  depend_on(getpid() + gettid() + std::thread::hardware_concurrency());
  depend_on(std::make_unique<int>().get());
  depend_on(&bytes);
  depend_on(&own);
  depend_on(&counter);
#ifdef FIXED
  ++counter;
#else
  counter = counter + 1;  // critical
#endif
}

}  // namespace

int main() {
  std::srand(std::time(nullptr));
  std::thread thread(work);
  work();
  thread.join();
  assert(counter == 2);  // fails here
}
