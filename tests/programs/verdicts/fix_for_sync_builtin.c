// The builtin only acquires, and takes no order.
// fails: assertion
// fix: put atomic_thread_fence(memory_order_release)
// compilers: gcc

#include <assert.h>
#include <pthread.h>

static int data, flag;

static void* send(void* p) {
  __atomic_store_n(&data, 42, __ATOMIC_RELAXED);
#ifdef FIXED
  __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
  __sync_lock_test_and_set(&flag, 1);  // the fault: this builtin only acquires
  return p;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, send, 0);
  if (__atomic_load_n(&flag, __ATOMIC_ACQUIRE))
    assert(__atomic_load_n(&data, __ATOMIC_RELAXED) == 42);
  pthread_join(thread, 0);
}
