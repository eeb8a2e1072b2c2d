// Before C++20, a later store of the same thread continues a release sequence.

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int data, stage;

static void* send(void* p) {
  atomic_store_explicit(&data, 42, memory_order_relaxed);
  atomic_store_explicit(&stage, 1, memory_order_release);
  atomic_store_explicit(&stage, 2, memory_order_relaxed);
  return p;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, send, 0);
  if (atomic_load_explicit(&stage, memory_order_acquire) == 2)
    assert(atomic_load_explicit(&data, memory_order_relaxed) == 42);
  pthread_join(thread, 0);
}
