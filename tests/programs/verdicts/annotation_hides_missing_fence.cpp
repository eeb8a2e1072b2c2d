// An annotation orders nothing in a real build.
// fails: assertion
// twin: proof

#include <atomic>
#include <cassert>
#include <thread>

#if defined __SANITIZE_THREAD__ && !defined UNANNOTATED
#include <sanitizer/tsan_interface.h>
#else
#define __tsan_release(address)
#define __tsan_acquire(address)
#endif

std::atomic<int> data, is_ready;

int main() {
  std::thread sender([] {
    data.store(42, std::memory_order_relaxed);
    __tsan_release(&is_ready);  // ThreadSanitizer does not know fences
#ifdef FIXED
    std::atomic_thread_fence(std::memory_order_release);
#endif
    is_ready.store(1, std::memory_order_relaxed);
  });
  std::thread receiver([] {
    if (is_ready.load(std::memory_order_relaxed) == 0) return;
    std::atomic_thread_fence(std::memory_order_acquire);
    __tsan_acquire(&is_ready);
    assert(data.load(std::memory_order_relaxed) == 42);
  });
  sender.join();
  receiver.join();
}
