// x86 keeps the order of two stores and of two loads, and the barrier keeps the compiler to it.
// gap: weak_memory

#include <assert.h>
#include <pthread.h>

#define barrier() __asm__ volatile("" ::: "memory")

static int data, flag;

static void* send(void* p) {
  __atomic_store_n(&data, 42, __ATOMIC_RELAXED);
  barrier();
  __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
  return p;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, send, 0);
  if (__atomic_load_n(&flag, __ATOMIC_RELAXED)) {
    barrier();
    assert(__atomic_load_n(&data, __ATOMIC_RELAXED) == 42);
  }
  pthread_join(thread, 0);
}
