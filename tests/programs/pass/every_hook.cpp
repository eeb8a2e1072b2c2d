// libraries: -mcx16 -latomic
// Atomics of every size and kind, unaligned and wide accesses, copies, fences and annotations.
#include <pthread.h>

#include <atomic>
#include <cassert>
#include <cstdint>
#include <cstring>

extern "C" void AnnotateHappensBefore(const char* file, int line, const volatile void* address);

namespace {

template <class T>
struct Counter {
  T value = 0;
  T bits = 0;

  void work(int bit) {
    __atomic_fetch_add(&value, 3, __ATOMIC_RELAXED);
    __atomic_fetch_sub(&value, 1, __ATOMIC_ACQ_REL);
    T seen = __atomic_load_n(&value, __ATOMIC_ACQUIRE);
    while (!__atomic_compare_exchange_n(&value, &seen, seen + 1, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST)) {
    }
    __atomic_fetch_or(&bits, 5 << bit, __ATOMIC_RELEASE);
    __atomic_fetch_and(&bits, static_cast<T>(~(T{4} << bit)), __ATOMIC_RELEASE);
    __atomic_fetch_xor(&bits, 16 << bit, __ATOMIC_RELEASE);
  }

  void check() {
    assert(__atomic_exchange_n(&value, 0, __ATOMIC_SEQ_CST) == 6 && bits == 0x33);
    __atomic_store_n(&bits, 1, __ATOMIC_RELEASE);
    assert(__atomic_fetch_nand(&bits, 1, __ATOMIC_SEQ_CST) == 1 && bits == static_cast<T>(-2));
  }
};

template <class... Ts>
struct Counters : Counter<Ts>... {
  void work(int bit) { (Counter<Ts>::work(bit), ...); }
  void check() { (Counter<Ts>::check(), ...); }
};

struct [[gnu::packed]] Packed {
  char pad;
  std::uint16_t small;
  std::uint64_t large;
  __uint128_t huge;
  char text[40];
};

Counters<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, __uint128_t> counters;
Packed original;
Packed copy;
std::atomic<bool> published;

void* publish(void* /*unused*/) {
  counters.work(1);
  std::memset(original.text, 'a', sizeof original.text);
  original.small = 1;
  original.large = 2;
  original.huge = 3;
  AnnotateHappensBefore(__FILE__, __LINE__, &published);
  std::atomic_signal_fence(std::memory_order_release);
  std::atomic_thread_fence(std::memory_order_release);
  published.store(true, std::memory_order_relaxed);
  return nullptr;
}

}  // namespace

int main() {
  pthread_t thread;
  pthread_create(&thread, nullptr, publish, nullptr);
  counters.work(0);
  while (!published.load(std::memory_order_relaxed)) {
  }
  std::atomic_thread_fence(std::memory_order_acquire);
  copy = original;
  copy.text[0] = 'b';
  std::memmove(copy.text + 1, copy.text, 20);
  assert(copy.small + copy.large + copy.huge == 6 && copy.text[1] == 'b' && copy.text[2] == 'a');
  pthread_join(thread, nullptr);
  counters.check();
}
