// C++ lets the reader miss all eight stores, which is more than the model remembers.
// gap: weak_memory

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int data, flag;

static void* send(void* unused) {
  for (int i = 1; i <= 8; ++i) atomic_store_explicit(&data, i, memory_order_relaxed);
  atomic_store_explicit(&flag, 1, memory_order_relaxed);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, send, 0);
  if (atomic_load_explicit(&flag, memory_order_relaxed))
    assert(atomic_load_explicit(&data, memory_order_relaxed) != 0);
  pthread_join(thread, 0);
}
