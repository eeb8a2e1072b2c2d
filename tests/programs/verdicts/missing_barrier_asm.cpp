// The reader's store can stay in its store buffer, but inline assembly makes the writer see it.
// gap: weak_memory

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cassert>
#include <thread>

constexpr auto relaxed = std::memory_order_relaxed;
std::atomic<int> reading, retired, freed;

void reader() {
  reading.store(1, relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (!retired.load(relaxed)) assert(!freed.load(relaxed));
  reading.store(0, std::memory_order_release);
}

void writer() {
  int one = 1;
  asm volatile("xchg %0, %1" : "+r"(one), "+m"(retired) : : "memory");
#ifdef FIXED  // the fault is to leave this barrier out
  syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
#endif
  if (!reading.load()) freed.store(1, relaxed);
}

int main() {
  syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
  std::thread first(reader), second(writer);
  first.join();
  second.join();
}
