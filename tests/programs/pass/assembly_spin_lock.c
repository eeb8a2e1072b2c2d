// runs: 300
// The lock is in inline assembly.
#include <assert.h>
#include <pthread.h>

static int locked, total;

static inline int exchange(int* at, int value) {
  __asm__ volatile("xchgl %0, %1" : "+r"(value), "+m"(*at) : : "memory");
  return value;
}

static void* add(void* unused) {
  while (exchange(&locked, 1)) __asm__ volatile("pause");
  ++total;
  exchange(&locked, 0);
  return unused;
}

int main(void) {
  pthread_t other;
  pthread_create(&other, 0, add, 0);
  add(0);
  pthread_join(other, 0);
  assert(total == 2);
}
